import type * as k8s from '@kubernetes/client-node';
import { clusterWide, objectType } from './types.ts';

export const ConfigMaps = objectType<k8s.V1ConfigMap>('v1', 'ConfigMap');
export const Events = objectType<k8s.CoreV1Event>('v1', 'Event');
export const Namespaces = clusterWide(objectType<k8s.V1Namespace>('v1', 'Namespace'));
export const Nodes = clusterWide(objectType<k8s.V1Node>('v1', 'Node'));
export const PersistentVolumeClaims = objectType<k8s.V1PersistentVolumeClaim>('v1', 'PersistentVolumeClaim');
export const PersistentVolumes = clusterWide(objectType<k8s.V1PersistentVolume>('v1', 'PersistentVolume'));
export const Pods = objectType<k8s.V1Pod>('v1', 'Pod');
export const LimitRanges = objectType<k8s.V1LimitRange>('v1', 'LimitRange');
export const ResourceQuotas = objectType<k8s.V1ResourceQuota>('v1', 'ResourceQuota');
export const Secrets = objectType<k8s.V1Secret>('v1', 'Secret');
export const ServiceAccounts = objectType<k8s.V1ServiceAccount>('v1', 'ServiceAccount');
export const Services = objectType<k8s.V1Service>('v1', 'Service');
export const DaemonSets = objectType<k8s.V1DaemonSet>('apps/v1', 'DaemonSet');
export const Deployments = objectType<k8s.V1Deployment>('apps/v1', 'Deployment');
export const StatefulSets = objectType<k8s.V1StatefulSet>('apps/v1', 'StatefulSet');
export const Jobs = objectType<k8s.V1Job>('batch/v1', 'Job');
export const EndpointSlices = objectType<k8s.V1EndpointSlice>('discovery.k8s.io/v1', 'EndpointSlice');
export const Ingresses = objectType<k8s.V1Ingress>('networking.k8s.io/v1', 'Ingress', 'ingresses');
export const NetworkPolicies = objectType<k8s.V1NetworkPolicy>(
  'networking.k8s.io/v1',
  'NetworkPolicy',
  'networkpolicies',
);
export const StorageClasses = clusterWide(
  objectType<k8s.V1StorageClass>('storage.k8s.io/v1', 'StorageClass', 'storageclasses'),
);
export const CronJobs = objectType<k8s.V1CronJob>('batch/v1', 'CronJob');
export const HorizontalPodAutoscalers = objectType<k8s.V2HorizontalPodAutoscaler>(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
);
export const PodDisruptionBudgets = objectType<k8s.V1PodDisruptionBudget>('policy/v1', 'PodDisruptionBudget');
export const Roles = objectType<k8s.V1Role>('rbac.authorization.k8s.io/v1', 'Role');
export const RoleBindings = objectType<k8s.V1RoleBinding>('rbac.authorization.k8s.io/v1', 'RoleBinding');
