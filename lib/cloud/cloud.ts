import type { ClusterSpec } from '../api/cluster.ts';
import { awsDefaults } from './aws.ts';
import { environment } from './environment.ts';
import type { GcsAccess } from './gcs.ts';
import { callGoogle, type GoogleRequest } from './google.ts';
import type { FileRequest, ObjectPage, PageRequest, SmallFile } from './listing.ts';
import { assumeRole, type Role } from './roles.ts';
import type { S3Access } from './s3.ts';

export interface AwsOptions extends Role {
  region?: string;
  endpoint?: string;
  forcePathStyle?: boolean;
  followRegionRedirects?: boolean;
}

interface AwsClient {
  send(command: never, ...rest: never[]): unknown;
}
type AwsClientClass<Client> = new (config: object) => Client;

const READS = /^(Describe|Get|Head|List)/;
const MAX_CLIENTS = 50;

const clients = new Map<unknown, Map<string, AwsClient>>();

/** The cloud APIs as one cluster's steps see them. Like `Kube`, it refuses writes while the Cluster is paused. */
export class Cloud {
  readonly #cluster: ClusterSpec;
  readonly #beforeWrite: () => void;

  constructor(cluster: ClusterSpec, beforeWrite: () => void) {
    this.#cluster = cluster;
    this.#beforeWrite = beforeWrite;
  }

  /** Acts as the function's own role, or as `roleArn`, which must trust the stack's access role. */
  aws<Client extends AwsClient>(Class: AwsClientClass<Client>, options: AwsOptions = {}): Client {
    const client = awsClient(Class, options);
    const send = async (command: { schema?: unknown[] }, ...rest: never[]) => {
      // Class names do not survive bundling; a command's schema carries its operation's name.
      if (!READS.test(String(command.schema?.[2]))) this.#beforeWrite();
      return client.send(command as never, ...rest);
    };
    // The SDK's paginators take only an instance of their client.
    return Object.create(client, { send: { value: send } }) as Client;
  }

  /** Acts in the cluster's own account: through `connection.eks.roleArn` if there is one. */
  clusterAccount<Client extends AwsClient>(Class: AwsClientClass<Client>, region?: string): Client {
    const { connection, provider } = this.#cluster;
    const { roleArn, externalId } = connection.eks ?? {};
    return this.aws(Class, { region: region ?? connection.eks?.region ?? provider?.region, roleArn, externalId });
  }

  /** Where the stack runs. */
  get region(): string {
    return environment.region;
  }

  /** The stack's name. */
  get stack(): string {
    return environment.stack;
  }

  /** The ARN of something in the stack's own account and, unless it is IAM's, region. */
  arn(service: string, resource: string): string {
    const [, partition, , , account] = environment.accessRoleArn.split(':');
    return `arn:${partition}:${service}:${service === 'iam' ? '' : environment.region}:${account}:${resource}`;
  }

  /** One page of a bucket's objects. Throws `ListingRefused`. */
  async listS3(access: S3Access, request: PageRequest): Promise<ObjectPage> {
    return (await import('./s3.ts')).listS3Page(this, access, request);
  }

  async listGcs(access: GcsAccess, request: PageRequest): Promise<ObjectPage> {
    return (await import('./gcs.ts')).listGcsPage(this, access, request);
  }

  /** A small text file in a bucket. Throws `ListingRefused`. */
  async readS3(access: S3Access, request: FileRequest): Promise<SmallFile> {
    return (await import('./s3.ts')).readS3File(this, access, request);
  }

  async readGcs(access: GcsAccess, request: FileRequest): Promise<SmallFile> {
    return (await import('./gcs.ts')).readGcsFile(this, access, request);
  }

  /** A JSON call as the Cluster's `googleIdentity`. Throws `GoogleError` on a refusal. */
  async google<T>(request: GoogleRequest): Promise<T> {
    if ((request.method ?? 'GET') !== 'GET') this.#beforeWrite();
    return callGoogle<T>(this.#cluster.googleIdentity, request);
  }
}

/** Clients are kept, and their connections with them. */
export function awsClient<Client extends AwsClient>(Class: AwsClientClass<Client>, options: AwsOptions = {}): Client {
  const ofClass = clients.get(Class) ?? new Map<string, AwsClient>();
  clients.set(Class, ofClass);
  const key = JSON.stringify(options);
  const { roleArn, externalId, ...rest } = options;
  const settings = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined));
  const client =
    ofClass.get(key) ??
    new Class({
      ...awsDefaults,
      ...settings,
      ...(roleArn && { credentials: () => assumeRole({ roleArn, externalId }) }),
    });
  if (ofClass.size >= MAX_CLIENTS) ofClass.clear();
  ofClass.set(key, client);
  return client as Client;
}
