const HOST_LABEL = '[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?';
const REGISTRY = new RegExp(`^(${HOST_LABEL}(\\.${HOST_LABEL})*|\\[[0-9A-Fa-f:]+\\])(:\\d+)?$`);
const PATH_SEGMENT = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;
const PARTS =
  /^(?<name>[^@]+?)(:(?<tag>\w[\w.-]{0,127}))?(@(?<digest>sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}))?$/;
const MAX_NAME_LENGTH = 255;

/** The one spelling of an image that every runtime agrees on; nothing if the reference is invalid. */
export function normaliseImage(reference: string): string | undefined {
  const { name, tag = 'latest', digest } = PARTS.exec(reference)?.groups ?? {};
  // A bare image id cannot be pulled.
  if (name === undefined || name.length > MAX_NAME_LENGTH || /^[0-9a-f]{64}$/.test(reference)) return undefined;

  const [first = '', ...rest] = name.split('/');
  const namesRegistry = rest.length > 0 && (first === 'localhost' || /[.:]/.test(first));
  const path = namesRegistry ? rest : [first, ...rest];
  const registry = namesRegistry && first !== 'index.docker.io' ? first : 'docker.io';
  if (!REGISTRY.test(registry) || !path.every((segment) => PATH_SEGMENT.test(segment))) return undefined;

  const implied = registry === 'docker.io' && path.length === 1 ? ['library'] : [];
  return [registry, ...implied, ...path].join('/') + (digest ? `@${digest}` : `:${tag}`);
}
