// What `lullplane doctor` can learn about an Import's rights in Google Cloud. Sources are not known in advance.
import { type Cloud, type ClusterSpec, type Finding, messageOf, rethrowBug } from '../../../kit/index.ts';
import { dataImport } from '../definition.ts';

interface Need {
  check: string;
  service: string;
  resource: string;
  permissions: string[];
  /** What a missing permission means: one that a project lacks may still be granted on a cluster or a bucket. */
  result: Finding['result'];
  fix: string;
}

export async function diagnoseGoogle(cloud: Cloud, spec: ClusterSpec): Promise<Finding[]> {
  const { nodeGroup } = dataImport.settings.safeParse(spec.settings.Import ?? {}).data ?? {};
  const project = nodeGroup?.project ?? spec.connection.gke?.project;
  if (!spec.googleIdentity || !project) return [];

  const onProject = { service: 'cloudresourcemanager', resource: `projects/${project}`, result: 'warning' as const };
  const account = nodeGroup?.serviceAccount;
  const needs: Need[] = [
    {
      ...onProject,
      check: 'gs:// sources without a key',
      permissions: ['storage.objects.list'],
      fix: 'a grant on the bucket is enough; try one with "lullplane selftest --source gs://…"',
    },
  ];
  if (nodeGroup) {
    const permissions = ['container.clusters.get', 'container.clusters.update'];
    const fix = "grant it to the Cluster's googleIdentity";
    const onAccount = { service: 'iam', resource: `projects/-/serviceAccounts/${account}`, result: 'failed' as const };
    needs.push(
      { ...onProject, check: 'node pools', permissions, fix },
      {
        ...(account ? onAccount : onProject),
        check: "the nodes' service account",
        permissions: ['iam.serviceAccounts.actAs'],
        fix: `${fix}, on ${account ?? "Compute Engine's default service account"}`,
      },
    );
  }
  return Promise.all(needs.map((need) => checkNeed(cloud, need)));
}

async function checkNeed(cloud: Cloud, { check, service, resource, permissions, result, fix }: Need): Promise<Finding> {
  try {
    const { permissions: granted = [] } = await cloud.google<{ permissions?: string[] }>({
      service,
      path: `/v1/${resource}:testIamPermissions`,
      method: 'POST',
      body: { permissions },
    });
    const missing = permissions.filter((permission) => !granted.includes(permission));
    return missing.length === 0
      ? { check, result: 'ok', message: `${permissions.join(', ')} granted` }
      : { check, result, message: `no ${missing.join(', ')} on ${resource}`, fix };
  } catch (error) {
    rethrowBug(error);
    const message = `not checked: ${messageOf(error)}`;
    return { check, result: 'warning', message, fix: `enable ${service}.googleapis.com, and check googleIdentity` };
  }
}
