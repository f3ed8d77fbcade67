import { API_VERSION, core, defineKind, type IamNeed, MANAGE, type RbacRule } from '../../kit/index.ts';
import { columns, describe, progressText } from './display.ts';
import { NODE_GROUP_PREFIX } from './plan.ts';
import { refuseRetry } from './retry.ts';
import { Settings, Spec } from './schema.ts';
import { locationOf, parseSource } from './source.ts';
import { Status } from './status.ts';
import { reachOf } from './trust.ts';
import { validate } from './validate.ts';

const ownObjects = (verbs: string[]): RbacRule[] => [
  core(['persistentvolumeclaims', 'secrets', 'services'], verbs),
  { apiGroups: ['batch'], resources: ['jobs'], verbs },
  { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'], verbs },
];
const awaitDatabase: RbacRule[] = [
  { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['list'] },
  { apiGroups: ['pingcap.com'], resources: ['tidbclusters'], verbs: ['get', 'patch'] },
];

const arn = (service: string, region: string, resource: string) =>
  `arn:\${AWS::Partition}:${service}:${region}:\${AWS::AccountId}:${resource}`;
const onNodeGroups = (...actions: string[]): IamNeed => ({
  actions,
  resources: [arn('eks', '*', `nodegroup/*/${NODE_GROUP_PREFIX}*`)],
});

export const dataImport = defineKind({
  kind: 'Import',
  apiVersions: [API_VERSION],
  spec: Spec,
  status: Status,
  phases: ['Prepare', 'Running', 'Completed', 'Failed', 'Cancelled'],
  bookkeeping: [
    'retries',
    'listing',
    'sourceWait',
    'afterMet',
    'needsNode',
    'waiting',
    'wakeRequested',
    'resourcesCreatedAt',
    'submission',
    'cancelRequestedAt',
    'earlierBackend',
    'changedBy',
    'podGone',
  ],
  settings: Settings,
  trial: ({ source }) =>
    source ? { spec: { clusterName: 'selftest', source: { uri: source }, dryRun: true } } : 'name a dump with --source',
  actions: () => import('./steps/actions.ts'),
  steps: {
    'precheck-import': {
      load: () => import('./steps/precheck-import.ts'),
      rbac: [core(['secrets'], ['get'])],
      iam: [{ actions: ['s3:ListBucket'] }],
      timeoutSeconds: 120,
      batchSize: 2,
    },
    'create-lightning-resources': {
      load: () => import('./steps/create-lightning-resources.ts'),
      rbac: [...ownObjects(MANAGE.filter((verb) => verb !== 'delete')), ...awaitDatabase],
      iam: [
        { actions: ['eks:CreateNodegroup', 'eks:TagResource'], resources: [arn('eks', '*', 'cluster/*')] },
        onNodeGroups('eks:DescribeNodegroup', 'eks:TagResource'),
        // EKS checks the node's role and subnet as its caller.
        { actions: ['iam:PassRole'], resources: [arn('iam', '', 'role/lullplane-node*')] },
        { actions: ['iam:GetRole', 'iam:ListAttachedRolePolicies'], resources: [arn('iam', '', 'role/*')] },
        { actions: ['ec2:DescribeSubnets', 'ec2:DescribeInstances'] },
        {
          actions: ['ec2:CreateTags'],
          resources: [arn('ec2', '*', 'instance/*')],
          condition: { StringLike: { 'aws:ResourceTag/eks:nodegroup-name': `${NODE_GROUP_PREFIX}*` } },
        },
        // An account's first managed node group brings this role into being.
        {
          actions: ['iam:CreateServiceLinkedRole'],
          resources: [arn('iam', '', 'role/aws-service-role/eks-nodegroup.amazonaws.com/*')],
        },
      ],
      batchSize: 5,
    },
    'poll-lightning-task': {
      load: () => import('./steps/poll-lightning-task.ts'),
      rbac: [
        { apiGroups: ['batch'], resources: ['jobs'], verbs: ['list'] },
        core(['pods', 'events'], ['list']),
        core(['secrets', 'pods/log'], ['get']),
        core(['pods/proxy'], ['get', 'create', 'delete']),
        core(['pods/portforward'], ['get', 'create']),
        ...awaitDatabase,
      ],
      batchSize: 3,
    },
    'delete-lightning-resources': {
      load: () => import('./steps/delete-lightning-resources.ts'),
      rbac: [...ownObjects(['list', 'delete']), core(['pods'], ['list', 'delete'])],
      iam: [onNodeGroups('eks:DescribeNodegroup', 'eks:DeleteNodegroup')],
    },
  },
  dueStep({ metadata, spec, status }) {
    if (status.outcome) return 'delete-lightning-resources';
    // A task that may be running is cancelled before its pod goes, or PD's scheduling could stay paused.
    if (status.submission) return 'poll-lightning-task';
    if (metadata.deletionTimestamp || spec.cancel) return 'delete-lightning-resources';
    if (!status.precheck) return 'precheck-import';
    return status.resourcesCreatedAt ? 'poll-lightning-task' : 'create-lightning-resources';
  },
  calledPods: { labelSelector: 'app.kubernetes.io/component=tidb-lightning' },
  validate,
  ordered: true,
  waitsFor: ({ after = [] }) => after.map((value, index) => ({ path: `spec.after[${index}]`, value })),
  reach: reachOf,
  refuseRetry,
  needsLock: ({ status }) => (status.precheck ?? status.plan) !== undefined && !status.podGone,
  finalPhases: ['Completed', 'Failed', 'Cancelled'],
  hasRun: ({ spec, status }) =>
    (status.submission ?? status.isTaskCreated ?? status.unfinished) !== undefined ||
    // A printed status does not show the submission.
    status.conditions?.some(({ reason }) => reason === 'Submitting') ||
    (status.phase === 'Completed' && !spec.dryRun),
  subjectOf({ clusterName, source }) {
    const parsed = parseSource(source).value;
    return [clusterName, parsed ? locationOf(parsed) : source.uri];
  },
  columns,
  progress: ({ status: { progress } }) => progress && { percent: progress.percent, text: progressText(progress) },
  describe,
});
