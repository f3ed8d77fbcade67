import { isMatch } from 'matcher';

/** `*` stands for any text, `/` and `:` included. The library's own `!` and `\` are escaped, and so mean themselves. */
export const matchesAny = (patterns: readonly string[], value: string): boolean =>
  isMatch(
    value,
    patterns.map((pattern) => pattern.replaceAll(/[!\\]/g, '\\$&')),
    { caseSensitive: true },
  );
