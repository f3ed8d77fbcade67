// OpenKruise's kruise-manager, which the user builds and which is no part of this repository.
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installCrd } from '../../infra/sandbox/cluster/crds.ts';
import { freePort } from '../../infra/sandbox/processes.ts';
import { readDocuments } from '../../lib/client/index.ts';
import { Namespaces } from '../../lib/kube/builtin.ts';
import { objectType } from '../../lib/kube/types.ts';
import { imageList } from './rig.ts';

export const Lists = objectType('apps.kruise.io/v1alpha1', 'ImageListPullJob');

export const UNLIMITED = ['--rest-config-qps=10000', '--rest-config-burst=10000'];

export async function installPeer({ kube }, crdDirectory: string) {
  const files = globSync(join(crdDirectory, '*.yaml'));
  if (files.length === 0)
    throw new Error(`no CRDs in ${crdDirectory}; pass --peer-crds with config/crd/bases of Kruise's source`);
  for (const file of files) await installCrd(kube, readDocuments(readFileSync(file), file)[0].value as any);
  for (const name of ['kruise-system', 'kruise-daemon-config']) await kube.apply(Namespaces, { metadata: { name } });
}

export async function startPeer(processes, { kube, kubeconfigFile }, binary: string, flags: string[]) {
  const port = await freePort();
  for (const [kind, verb] of [
    ['Mutating', 'mutate'],
    ['Validating', 'validate'],
  ]) {
    const type = objectType('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`);
    const name = `kruise-${kind.toLowerCase()}-webhook-configuration`;
    const webhooks = ['imagelistpulljob', 'imagepulljob'].map((resource) => ({
      name: `${verb}-${resource}.kb.io`,
      clientConfig: { url: `https://127.0.0.1:${port}/${verb}-apps-kruise-io-v1alpha1-${resource}` },
      rules: [
        {
          apiGroups: ['apps.kruise.io'],
          apiVersions: ['v1alpha1'],
          operations: ['CREATE', 'UPDATE'],
          resources: [`${resource}s`],
        },
      ],
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    }));
    const earlier = await kube.get(type, { name });
    if (earlier) await kube.delete(type, earlier.metadata);
    await kube.create(type, { metadata: { name }, webhooks });
  }
  const quiet = ['--metrics-addr=0', '--health-probe-addr=0', '--enable-pprof=false', '--enable-leader-election=false'];
  const env = {
    KUBECONFIG: kubeconfigFile,
    WEBHOOK_HOST: '127.0.0.1',
    WEBHOOK_PORT: String(port),
    WEBHOOK_CERT_WRITER: 'fs',
    WEBHOOK_CERT_DIR: join(processes.directory, `peer-${port}`),
  };
  const peer = processes.start('peer', [binary, ...quiet, '--feature-gates=ImagePullJobGate=true', ...flags], env);
  await peer.ready(async () => Boolean(await kube.create(Lists, imageList(), { dryRun: true })));
  return peer;
}
