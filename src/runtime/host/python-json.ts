/** JSON as Python writes it, where NaN and Infinity are bare words. They become text. */
export function parsePythonJson(text: string): unknown {
  const quoted = text.replace(/"(?:[^"\\]|\\.)*"|-?Infinity|NaN/g, (token) =>
    token[0] === '"' ? token : `"${token}"`,
  );
  return JSON.parse(quoted.trim());
}
