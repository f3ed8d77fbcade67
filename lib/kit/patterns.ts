const escape = (text: string) => text.replaceAll(/[\\^$.|?+()[\]{}]/g, '\\$&');

/** `*` stands for any text, `/` and `:` included, which path globs would stop at. */
export const matchesAny = (patterns: readonly string[], value: string): boolean =>
  patterns.some((pattern) => new RegExp(`^${pattern.split('*').map(escape).join('.*')}$`).test(value));
