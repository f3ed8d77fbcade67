const HIDDEN = '[redacted]';
/** A shorter line of a longer secret is more likely to be an ordinary word. */
const MIN_LINE_LENGTH = 4;

/** For secrets that we were never given, such as the ones that the pod gets by assuming a role. */
const SHAPES: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g, HIDDEN],
  [
    /((?:access[-_]?key(?:[-_]?id)?|session[-_]?token|security-token|signature|credential)\\?"? ?[=:] ?\\?"?)[^\s&"\\]+/gi,
    `$1${HIDDEN}`,
  ],
  [/(password\\?"? ?[=:] ?\\?"?)(?!YES\)|NO\))[^\s&"\\]+/gi, `$1${HIDDEN}`],
  [/:[^\s:]+(?=@tcp\()/g, `:${HIDDEN}`],
  [/\b(Bearer )[\w.~+/=-]+/g, `$1${HIDDEN}`],
  [/\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g, HIDDEN],
];

const quoted = (text: string) => JSON.stringify(text).slice(1, -1);
const goJson = (text: string) => quoted(text).replaceAll(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);

/** As it is, and as logs and errors tend to write it. */
function spellingsOf(secret: string): string[] {
  const lines = secret.split(/\r?\n/).filter((line) => line.length >= MIN_LINE_LENGTH);
  const escaped = [quoted(secret), goJson(secret)];
  const inUrls = [encodeURIComponent(secret), new URLSearchParams({ s: secret }).toString().slice(2)];
  return [secret, ...escaped, ...escaped.map(quoted), ...inUrls, Buffer.from(secret).toString('base64'), ...lines];
}

/** Redact first and shorten afterwards: half a secret is no longer recognised. */
export function redactor(secrets: readonly (string | undefined)[]): (text: string) => string {
  const spellings = [...new Set(secrets.flatMap((secret) => (secret ? spellingsOf(secret) : [])))]
    .toSorted((a, b) => b.length - a.length)
    .map((spelling) => spelling.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const known = spellings.length > 0 ? new RegExp(spellings.join('|'), 'g') : undefined;
  return (text) =>
    SHAPES.reduce((rest, [shape, mask]) => rest.replaceAll(shape, mask), known ? text.replaceAll(known, HIDDEN) : text);
}
