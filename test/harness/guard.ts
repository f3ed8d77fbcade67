export interface Guard {
  promise: number;
  name: string;
  /** Below lib/. */
  file: string;
  /** Its text there, and what stands in its place when it is removed. */
  edit: [string, string];
  /** A file below test/, and part of a test's name. */
  test: [string, string];
}

/** Makes a kind's guards, whose files are in its own folders unless their path starts at lib/. */
export const guardOf =
  (kind: string) =>
  (promise: number, name: string, file: string, edit: Guard['edit'], [suite, title]: Guard['test']): Guard => ({
    promise,
    name,
    file: /^(engine|kinds)\//.test(file) ? file : `kinds/${kind}/${file}`,
    edit,
    test: [`scenario/${kind}/${suite}.test.ts`, title],
  });
