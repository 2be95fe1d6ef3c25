/** `import()` of a URL. The built library is a script, which may not use that itself, and gets this from its loader. */
export const importModule = (url: string): Promise<Record<string, unknown>> => import(url);
