// The user's Secrets, during one step. What is read here goes to DM and nowhere else.
import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { type KindDefinition, OWNER_LABEL, redactor, Secrets, type Surroundings } from '../../../kit/index.ts';
import type { Credentials } from '../requests.ts';
import type { Database } from '../schema.ts';
import { Held, stuck, waiting } from './look.ts';

type Here = Pick<Surroundings<KindDefinition>, 'kube' | 'resource' | 'cluster'>;

const LentKeys = z.object({
  source: z.object({ credentialsSecretRef: z.object({ name: z.string(), namespace: z.string().optional() }) }),
});

export class SecretReader {
  readonly #here: Here;
  readonly #databases: () => Promise<Database[]>;
  readonly #known = new Set<string>();
  #redactor: Promise<(text: string) => string> | undefined;

  /** `databases` are those whose credentials DM might repeat in a message. */
  constructor(here: Here, databases: () => Promise<Database[]>) {
    this.#here = here;
    this.#databases = databases;
  }

  /** `versions` change whenever the credentials may have, and are all that may be stored of them. */
  async credentials({ passwordSecretRef, tlsSecretName }: Database): Promise<Credentials & { versions: string[] }> {
    const signIn = passwordSecretRef && (await this.read(passwordSecretRef.name, [passwordSecretRef.key]));
    const tls = tlsSecretName ? await this.read(tlsSecretName, ['ca.crt', 'tls.crt', 'tls.key']) : undefined;
    const [password = ''] = signIn?.values ?? [];
    const [ssl_ca_content = '', ssl_cert_content = '', ssl_key_content = ''] = tls?.values ?? [];
    for (const secret of [password, password.trim(), ssl_key_content]) this.#known.add(secret);
    return {
      password,
      ...(tls && { security: { ssl_ca_content, ssl_cert_content, ssl_key_content } }),
      versions: [signIn?.version ?? '', tls?.version ?? ''],
    };
  }

  async read(name: string, keys: string[]): Promise<{ values: string[]; version: string }> {
    const { kube, resource } = this.#here;
    const { namespace } = resource.metadata;
    const secret = await kube.get(Secrets, { namespace, name });
    if (!secret) throw waiting('WaitingForSecret', `Secret ${namespace}/${name} does not exist`);
    if (this.#holdsLentKeys(name, secret.metadata.labels))
      throw stuck('SecretRefused', `Secret ${name} holds an Import's or the Cluster's credentials`);
    const { data = {} } = secret;
    const values = keys.map((key) => {
      if (!Object.hasOwn(data, key)) throw waiting('WaitingForSecret', `Secret ${name} has no key "${key}"`);
      const value = Buffer.from(data[key] ?? '', 'base64');
      if (!isUtf8(value)) throw stuck('SecretRefused', `key "${key}" of Secret ${name} is not UTF-8, which DM needs`);
      return value.toString();
    });
    return { values, version: [name, ...keys, secret.metadata.resourceVersion].join(' ') };
  }

  /** Every text from DM passes here before it is stored or logged. */
  async redact(text: string): Promise<string> {
    return text && (await (this.#redactor ??= this.#readAll()))(text);
  }

  /** For a refusal to connect: the commonest cause that the message cannot show. */
  get hint(): string {
    const hasBreak = [...this.#known].some((secret) => /[\r\n]$/.test(secret) && !secret.includes('-----BEGIN'));
    return hasBreak ? '. A password ends with a line break, which may have come from a file or from echo' : '';
  }

  async #readAll(): Promise<(text: string) => string> {
    for (const database of await this.#databases()) {
      await this.credentials(database).catch((error: unknown) => {
        if (!(error instanceof Held)) throw error;
      });
    }
    return redactor([...this.#known]);
  }

  /** A tenant chooses the host that a password is sent to, and so must not name keys that are only lent to imports. */
  #holdsLentKeys(name: string, labels: Record<string, string> = {}): boolean {
    const { cluster, resource } = this.#here;
    if (labels[OWNER_LABEL] && labels['app.kubernetes.io/component'] === 'tidb-lightning') return true;
    const lent = LentKeys.safeParse(cluster.spec.settings.Import).data?.source.credentialsSecretRef;
    const { namespace } = resource.metadata;
    return cluster.spec.access !== undefined && lent?.name === name && (lent.namespace ?? namespace) === namespace;
  }
}
