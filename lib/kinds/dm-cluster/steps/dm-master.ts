import {
  hasStatus,
  type PodEndpoint,
  type PodRequest,
  PodUnreachable,
  type Reply,
  Secrets,
  Stall,
  type Surroundings,
  truncate,
} from '../../../kit/index.ts';
import type { dmCluster } from '../definition.ts';
import { membershipIn, refusalIn } from '../members-reply.ts';
import { CLIENT_PORT, clientSecretName, MASTER, setName } from '../names.ts';
import type { Membership } from '../observed.ts';

export type Here = Surroundings<typeof dmCluster>;

const API = '/apis/v1alpha1';

/** dm-master did not do as asked, or did not say so. The next look shows which. */
export class Refused extends Error {
  override name = 'Refused';
}

/** The masters of one cluster, during one step. */
export class DmMaster {
  readonly #here: Here;
  #tls: PodEndpoint['tls'];
  /** Where changes of membership are sent. */
  #contact = '';

  constructor(here: Here) {
    this.#here = here;
  }

  /** Asks the first pod, and if it cannot tell, all the others at once, so that silent pods cost one time-out. */
  async membership(pods: string[]): Promise<Membership> {
    try {
      this.#tls = await this.#credentials();
      const [first, ...others] = pods;
      if (first === undefined) return { answered: false, failure: 'no master is running' };
      const answers = [await this.#ask(first)];
      if (!answers[0]?.masters) answers.push(...(await Promise.all(others.map((pod) => this.#ask(pod)))));
      const best = answers.find(({ masters }) => masters) ?? answers.find(({ answered }) => answered) ?? answers[0];
      this.#contact = pods.find((pod) => pod === best?.leader) ?? pods[best ? answers.indexOf(best) : 0] ?? first;
      return best ?? { answered: false };
    } catch (error) {
      if (!(error instanceof Stall)) throw error;
      return { answered: false, failure: error.message, blocked: { reason: error.reason, message: error.message } };
    }
  }

  /** An empty name means the master that has none. */
  remove(type: 'master' | 'worker', name: string): Promise<void> {
    const what = `remove ${name || 'the nameless master'}`;
    return this.#change(this.#contact, what, { method: 'DELETE', path: `${API}/members/${type}/${name}` });
  }

  /** Never forwarded, so it must go to the pod itself. */
  evict(pod: string): Promise<void> {
    return this.#change(pod, `evict the leader ${pod}`, { method: 'PUT', path: `${API}/leader/1` });
  }

  cancelEviction(pod: string): Promise<void> {
    return this.#change(pod, `let ${pod} lead again`, { method: 'PUT', path: `${API}/leader/2` });
  }

  async #ask(pod: string): Promise<Membership> {
    const reply = await this.#send(pod, { path: `${API}/members` });
    if (typeof reply === 'string') return { answered: false, failure: `no master answers: ${reply}` };
    const membership = membershipIn(reply);
    return { ...membership, failure: membership.failure && `${pod} says: ${membership.failure}` };
  }

  async #change(pod: string, what: string, request: PodRequest): Promise<void> {
    const reply = await this.#send(pod, request);
    const refusal = typeof reply === 'string' ? reply : refusalIn(reply);
    if (refusal) throw new Refused(`could not ${what}: ${refusal}`);
  }

  /** The reply, or why there is none. */
  async #send(name: string, request: PodRequest): Promise<Reply | string> {
    const { namespace } = this.#here.resource.metadata;
    try {
      return await this.#here.pods.request({ namespace, name, port: CLIENT_PORT[MASTER], tls: this.#tls }, request);
    } catch (error) {
      if (error instanceof PodUnreachable) return truncate(error.message, 400);
      throw error;
    }
  }

  async #credentials(): Promise<PodEndpoint['tls']> {
    const { resource, kube } = this.#here;
    if (!resource.spec.tlsCluster?.enabled) return undefined;
    const { name: cluster, namespace } = resource.metadata;
    const name = clientSecretName(cluster);
    const secret = await kube.get(Secrets, { namespace, name }).catch((error: unknown) => {
      throw hasStatus(error, 403) ? new Stall('Forbidden', `tlsCluster needs the right to get Secret ${name}`) : error;
    });
    const read = (key: string) => {
      const value = secret?.data?.[key];
      if (value) return Buffer.from(value, 'base64').toString();
      throw new Stall('ClientSecretMissing', `tlsCluster needs Secret ${name}, with the key ${key}`);
    };
    const servername = `${setName(cluster, MASTER)}.${namespace}`;
    return { ca: read('ca.crt'), cert: read('tls.crt'), key: read('tls.key'), servername };
  }
}
