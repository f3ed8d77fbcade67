// The Secrets and ConfigMaps that pods read. Pure.
import { hashOf, isRecord, type Live } from '../../kit/index.ts';

export interface Input {
  kind: 'Secret' | 'ConfigMap';
  name: string;
  keys: Set<string> | 'all';
  /** A container sees its content. A pull Secret or a certificate is read by others. */
  reachesContainers: boolean;
  isRequired: boolean;
}

export type Source = Live<{ type?: string; data?: Record<string, string>; binaryData?: Record<string, string> }>;

/** A spec and a pod have these names in common. */
const REFERENCES = new Map<string, Input['kind']>([
  ...['secretKeyRef', 'secretRef', 'secret', 'imagePullSecrets', 'tls'].map((field) => [field, 'Secret'] as const),
  ...['configMapKeyRef', 'configMapRef', 'configMap'].map((field) => [field, 'ConfigMap'] as const),
]);

export const inputId = ({ kind, name }: Pick<Input, 'kind' | 'name'>): string => `${kind}/${name}`;

function referencesIn(value: unknown, field = ''): Input[] {
  if (Array.isArray(value)) return value.flatMap((item) => referencesIn(item, field));
  if (!isRecord(value)) return [];
  const kind = REFERENCES.get(field);
  const name = value.secretName ?? value.name;
  if (!kind || typeof name !== 'string')
    return Object.entries(value).flatMap(([key, inner]) => referencesIn(inner, key));
  const picks = (Array.isArray(value.items) ? value.items : [value]).filter(isRecord);
  const keys = picks.flatMap(({ key }) => (typeof key === 'string' ? key : []));
  const reachesContainers = field !== 'imagePullSecrets' && field !== 'tls';
  return [
    { kind, name, keys: keys.length > 0 ? new Set(keys) : 'all', reachesContainers, isRequired: !value.optional },
  ];
}

/** What these services, patches or pod specs name, at any depth; each once. */
export function inputsOf(parts: unknown[], only: (reference: Input) => boolean = () => true): Input[] {
  const inputs = new Map<string, Input>();
  for (const input of referencesIn(parts).filter(only)) {
    const known = inputs.get(inputId(input)) ?? input;
    inputs.set(inputId(input), {
      ...input,
      keys: known.keys === 'all' || input.keys === 'all' ? 'all' : new Set([...known.keys, ...input.keys]),
      reachesContainers: known.reachesContainers || input.reachesContainers,
      isRequired: known.isRequired || input.isRequired,
    });
  }
  return [...inputs.values()];
}

export const keysInUse = ({ keys }: Input, data: Record<string, string> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(data).filter(([key]) => keys === 'all' || keys.has(key)));

/**
 * Changes whenever a value that these parts use does; nothing while they use none, or a new pod could not start.
 * Each source's UID salts it, so whoever cannot read a Secret cannot test guesses against the digest.
 */
export function digestOf(parts: unknown[], sources: ReadonlyMap<string, Source>): string | undefined {
  const inputs = inputsOf(parts, ({ reachesContainers }) => reachesContainers);
  const contents = inputs.map((input) => {
    const source = sources.get(inputId(input));
    const data = keysInUse(input, { ...source?.data, ...source?.binaryData });
    const isWhole = source && (input.keys === 'all' || Object.keys(data).length === input.keys.size);
    return isWhole || !input.isRequired ? ([inputId(input), [source?.metadata.uid, data]] as const) : undefined;
  });
  const found = contents.filter((content) => content !== undefined);
  return found.length > 0 && found.length === inputs.length ? hashOf(Object.fromEntries(found)) : undefined;
}
