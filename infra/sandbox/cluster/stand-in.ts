// What a stand-in is. Each plays a program that cannot run here, driven by what the rendered objects really contain.
import type { IncomingHttpHeaders } from 'node:http';
import type { Server } from 'node:net';
import type { V1Container, V1Pod, V1PodStatus } from '@kubernetes/client-node';
import type { AwsSettings } from '../../../lib/client/stack.ts';
import type { Reply } from '../../../lib/kube/http.ts';
import type { Kube } from '../../../lib/kube/kube.ts';
import type { Live, ObjectType, Wire } from '../../../lib/kube/types.ts';
import type { Crd } from './crds.ts';

export type Pod = Live<V1Pod>;
export type Container = Wire<V1Container>;
export type PodStatus = Wire<V1PodStatus>;

/** The cluster as its admin sees it. */
export interface ClusterAccess {
  kube: Kube;
  /** Across namespaces; cached until a tick finds the type changed. Empty for a type that is not served. */
  list: <T>(type: ObjectType<T>) => Promise<Live<T>[]>;
  /** For the emulator's S3, EC2 and EKS. */
  aws: AwsSettings;
}

/** A container that a stand-in plays, from one start to its exit. */
export interface Runtime {
  /** Always the latest version. */
  readonly pod: Pod;
  readonly container: Container;
  readonly ip: string;
  /** With references and `$(NAME)` resolved, as the kubelet does it. */
  readonly env: Record<string, string>;
  /** `command` followed by `args`, resolved likewise. */
  readonly argv: string[];
  /** The container's `/`. Mounts are links to volumes; a claim's data lives and dies with its PersistentVolume. */
  readonly root: string;
  /** Connections to this port of the pod are handed to `server`, which must not listen itself. */
  serve(port: number, server: Server): void;
  log(line: string): void;
  /** Ends the container; the pod's `restartPolicy` decides what follows. */
  exit(code: number, reason?: string): void;
}

export interface Program {
  /** Time is `Date.now()`, which tests move in jumps: compare times, and set no timers. */
  tick?(): void | Promise<void>;
  /** The container has exited, or its pod or node is gone. */
  stop?(): void;
}

/** A request to Kubernetes or a cloud, as a scenario sees it. */
export interface Call {
  /** `kube`, `google`, or an AWS service such as `dynamodb`. */
  service: string;
  /** An AWS operation; otherwise the HTTP method. */
  operation: string;
  method: string;
  /** With its query string. */
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  writes: boolean;
  /** The AWS access key that signed it. */
  accessKey?: string;
  /** The function that made it; absent for the test's own calls. */
  caller?: string;
  /** Of the resource that the function was invoked for; for intake, the command's action. */
  phase?: string;
}

/** `drop` closes the connection without a reply. */
export type Answer = Reply | 'drop';

export interface StandIn {
  /** Plays a cloud service in scenarios. It returns nothing for a call that is not its own. */
  answer?(call: Call): Answer | undefined | Promise<Answer | undefined>;
  /** When its `tick` next has something to do. A scenario's clock stops there, as well as once a minute. */
  nextTickAt?(): number | undefined;
  /** Installed in the sandbox, and in scenarios unless they bring their own. */
  crds?: Crd[];
  /** Runs once when a sandbox starts, but not in scenarios: what the examples expect to find. */
  seed?(): Promise<void>;
  /** Plays a controller. */
  tick?(): Promise<void>;
  /** Whether this stand-in plays a container. Any other container simply runs. */
  plays?(container: Container): boolean;
  start?(runtime: Runtime): Program | Promise<Program>;
  /** Takes a scheduled pod's status out of the simulated kubelet's hands. */
  podStatus?(pod: Pod): PodStatus | undefined;
  /** What was done to it that cannot be undone. A crashed run must leave the same list as a clean one. */
  unrepeatable?: string[];
  /** Harm that it has seen. Any entry fails a scenario. */
  violations?: string[];
}
