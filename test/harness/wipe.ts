// Removing objects straight from etcd takes milliseconds, where deleting a namespace takes five seconds.
import type { ControlPlane } from '../../infra/sandbox/cluster/control-plane.ts';
import { Services } from '../../lib/kube/builtin.ts';

/** The control plane's own, and CRDs, which are slow to install and so are kept between scenarios. */
const KEPT =
  /^\/registry\/(apiextensions|apiregistration|flowschemas|prioritylevel|masterleases|ranges|servicecidrs|[^/]+\/kube-(system|public|node-lease)\/)/;

const encode = (text: string) => Buffer.from(text).toString('base64');

async function etcd({ etcdUrl }: ControlPlane, method: string, body: object): Promise<any> {
  const response = await fetch(`${etcdUrl}/v3/kv/${method}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`etcd ${method}: ${await response.text()}`);
  return response.json();
}

/** Removes what was created after `baseline`, everywhere or in one namespace. Returns how many objects that was. */
export async function wipe(plane: ControlPlane, baseline: number, namespace?: string): Promise<number> {
  // Through the API, which frees their node ports.
  const services = (await plane.kube.list(Services, { namespace })).filter(
    ({ metadata }) => metadata.name !== 'kubernetes',
  );
  await Promise.all(services.map(({ metadata }) => plane.kube.delete(Services, metadata)));

  const { kvs = [] } = await etcd(plane, 'range', {
    key: encode('/registry/'),
    range_end: encode('/registry0'),
    keys_only: true,
    min_create_revision: baseline + 1,
  });
  const keys = kvs
    .map(({ key }) => Buffer.from(key, 'base64').toString())
    .filter((key) =>
      namespace ? key.split('/').at(-2) === namespace || key === `/registry/namespaces/${namespace}` : !KEPT.test(key),
    );
  for (let start = 0; start < keys.length; start += 5000) {
    await etcd(plane, 'txn', {
      success: keys.slice(start, start + 5000).map((key) => ({ request_delete_range: { key: encode(key) } })),
    });
  }
  return keys.length;
}
