/** `roots` and everything that they depend on, however indirectly. Safe on cycles. */
export function dependencyClosure<Id>(roots: Iterable<Id>, dependenciesOf: (id: Id) => Iterable<Id>): Set<Id> {
  const found = new Set(roots);
  // A Set's iterator also visits what is added on the way.
  for (const id of found) for (const dependency of dependenciesOf(id)) found.add(dependency);
  return found;
}
