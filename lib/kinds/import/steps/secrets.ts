// The user's Secrets and Lightning's own. What is read here goes into Lightning's Secret and nowhere else.
import { isUtf8 } from 'node:buffer';
import { parse } from 'smol-toml';
import { isRecord, OWNER_LABEL, redactor, Secrets } from '../../../kit/index.ts';
import { type Credentials, CREDENTIALS_HINT, parseCredentials } from '../credentials.ts';
import { sourceOf } from '../source.ts';
import type { Plan, Status } from '../status.ts';
import { TOML_KEY } from '../toml.ts';
import { type Context, type Here, type Result, wait } from './context.ts';

type Data = Record<string, string>;

/** Someone may be about to create or mend it, so it is waited for. */
export class SecretUnusable extends Error {
  override name = 'SecretUnusable';
}

export function waitForSecret(context: Context, status: Status, error: unknown): Promise<Result> {
  if (!(error instanceof SecretUnusable)) throw error;
  const limitSeconds = context.cluster.settings.startupTimeoutSeconds;
  return wait(context, status, {
    for: 'secret',
    meanwhile: 'WaitingForSecret',
    reason: 'SecretUnusable',
    cause: error.message,
    limitSeconds,
  });
}

const decoded = (data: Data = {}): Data =>
  Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));

/** In base64. */
async function readUserSecret(
  { kube, resource }: Pick<Here, 'kube' | 'resource'>,
  ref: { name: string; namespace?: string },
): Promise<Data> {
  const { name, namespace = resource.metadata.namespace } = ref;
  const secret = await kube.get(Secrets, { name, namespace });
  if (!secret) throw new SecretUnusable(`Secret ${namespace}/${name} does not exist`);
  const { data = {} } = secret;
  // It may hold a copy of the Cluster's credentials.
  if (secret.metadata.labels?.[OWNER_LABEL] && TOML_KEY in data)
    throw new SecretUnusable(`Secret ${namespace}/${name} belongs to another import`);
  return data;
}

export async function readCredentials(here: Pick<Here, 'kube' | 'resource' | 'cluster'>): Promise<Credentials> {
  const {
    resource: { spec },
    cluster: { settings },
  } = here;
  const ref = spec.source.credentialsSecretRef ?? settings.source.credentialsSecretRef;
  if (!ref) return {};
  const { store } = sourceOf(spec, settings);
  const data = decoded(await readUserSecret(here, ref));
  const credentials = parseCredentials(store, data);
  if (credentials) return credentials;
  const isForOtherStore = !spec.source.credentialsSecretRef && parseCredentials(store === 's3' ? 'gs' : 's3', data);
  if (isForOtherStore) return {};
  throw new SecretUnusable(`Secret ${ref.name} needs ${CREDENTIALS_HINT[store]}`);
}

export async function readPassword(here: Here): Promise<string | undefined> {
  const ref = here.resource.spec.target.passwordSecretRef;
  if (!ref) return undefined;
  const data = await readUserSecret(here, ref);
  if (!Object.hasOwn(data, ref.key)) throw new SecretUnusable(`Secret ${ref.name} has no key "${ref.key}"`);
  const password = Buffer.from(data[ref.key] ?? '', 'base64');
  if (!isUtf8(password))
    throw new SecretUnusable(
      `key "${ref.key}" of Secret ${ref.name} is not UTF-8, and Lightning takes no other password`,
    );
  return password.toString();
}

export async function checkTlsSecrets(here: Here, { clusterTlsSecret, sqlTlsSecret }: Plan): Promise<void> {
  for (const name of [clusterTlsSecret, sqlTlsSecret].filter((secret) => secret !== undefined)) {
    const data = await readUserSecret(here, { name });
    const absent = ['ca.crt', 'tls.crt', 'tls.key'].find((key) => !data[key]);
    if (absent) throw new SecretUnusable(`Secret ${name} has no key "${absent}"`);
  }
}

export async function readOwnSecret({ kube, objects, resource }: Here): Promise<Data | undefined> {
  const secret = await kube.get(Secrets, resource.metadata);
  return secret && objects.owns(secret) ? decoded(secret.data) : undefined;
}

export const secretsIn = ({ aws, google }: Credentials = {}): (string | undefined)[] => [
  ...Object.values(aws ?? {}),
  google?.private_key,
  google?.private_key_id,
];

/** Hides what the pod was given, even if the user's Secrets have changed since. */
export async function readRedactor(here: Here): Promise<(text: string) => string> {
  const own = await readOwnSecret(here);
  if (!own) {
    const [password, credentials] = await Promise.all([ifUsable(readPassword(here)), ifUsable(readCredentials(here))]);
    return redactor([password, ...secretsIn(credentials)]);
  }
  const { tidb } = parse(own[TOML_KEY] ?? '');
  const password = isRecord(tidb) && typeof tidb.password === 'string' ? tidb.password : undefined;
  const awsKeys = [...(own.credentials ?? '').matchAll(/ = (.+)/g)].map(([, value]) => value);
  return redactor([password, ...awsKeys, ...secretsIn(parseCredentials('gs', own))]);
}

export const ifUsable = <T>(reading: Promise<T>): Promise<T | undefined> =>
  reading.catch((error: unknown) => {
    if (error instanceof SecretUnusable) return undefined;
    throw error;
  });
