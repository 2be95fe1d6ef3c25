/** For a function of text whose results are never changed. What throws is not remembered. */
export function memoize<Result>(work: (text: string) => Result): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    let result = results.get(text);
    if (result === undefined) results.set(text, (result = work(text)));
    return result;
  };
}
