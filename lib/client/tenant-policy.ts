import { DnsSubdomain } from '../api/kubernetes.ts';
import { FLEET, keyOf } from '../api/resource.ts';
import type { StackOutputs } from '../api/stack.ts';
import { itemKeys } from '../store/items.ts';
import { LullplaneError } from './errors.ts';

/**
 * An IAM policy that reads the resources of these namespaces on these clusters, and no others. A namespace may hold
 * `*`. A cluster may not, as it would then match the keys of other senders' answers.
 */
export function tenantPolicy(
  { TableStreamArn }: Pick<StackOutputs, 'TableStreamArn'>,
  clusters: string[],
  namespaces: string[],
) {
  const badCluster = clusters.find((name) => name !== FLEET && !DnsSubdomain.safeParse(name).success);
  if (badCluster !== undefined) throw new LullplaneError(`"${badCluster}" is not a cluster's name; name each in full`);
  const badNamespace = namespaces.find((name) => !/^[-a-z0-9*]+$/.test(name));
  if (badNamespace !== undefined) throw new LullplaneError(`"${badNamespace}" is not a namespace, or one with "*"`);

  const keys = clusters.flatMap((cluster) =>
    namespaces.flatMap((pattern) => {
      // "*" alone would also match the empty namespace of a Cluster or a MachineLink.
      const namespace = /^\*+$/.test(pattern) ? '?*' : pattern;
      return [keyOf({ cluster, kind: '*', namespace, name: '*' }), itemKeys.member(cluster, namespace, '').pk];
    }),
  );
  return {
    Version: '2012-10-17',
    Statement: [
      {
        Effect: 'Allow',
        Action: ['dynamodb:GetItem', 'dynamodb:BatchGetItem', 'dynamodb:Query'],
        Resource: [TableStreamArn.split('/stream/')[0]],
        Condition: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': keys } },
      },
    ],
  };
}
