import { createHash, createHmac } from 'node:crypto';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import type { ClusterSpec } from '../../api/cluster.ts';
import { type AwsCredentials, awsDefaults } from '../../cloud/aws.ts';
import { assumeRole } from '../../cloud/roles.ts';
import type { SignIn } from '../../kube/connection.ts';

/** EKS accepts a token for 15 minutes. */
const TOKEN_LIFE_MS = 14 * 60_000;

export async function signInToEks({
  name,
  region,
  ...role
}: NonNullable<ClusterSpec['connection']['eks']>): Promise<SignIn> {
  const credentials = await assumeRole(role.roleArn ? role : {});
  const eks = new EKSClient({ ...awsDefaults, region, credentials });
  const { cluster } = await eks.send(new DescribeClusterCommand({ name })).finally(() => eks.destroy());
  if (!cluster?.endpoint) throw new Error(`EKS cluster ${name} has no endpoint yet; it is ${cluster?.status}`);
  return {
    cluster: { server: cluster.endpoint, caData: cluster.certificateAuthority?.data, skipTLSVerify: false },
    user: { token: await eksToken(name, region, credentials, new Date()) },
    expiresAt: Date.now() + TOKEN_LIFE_MS,
  };
}

/** A presigned GetCallerIdentity request that names the cluster, as `aws eks get-token` makes it. */
export async function eksToken(
  cluster: string,
  region: string,
  credentials: AwsCredentials,
  signingDate: Date,
): Promise<string> {
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const { query = {} } = await new SignatureV4({ service: 'sts', region, credentials, sha256: Sha256 }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': cluster },
    },
    { expiresIn: 60, signingDate },
  );
  const search = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${search.join('&')}`).toString('base64url')}`;
}

/** Node's SHA-256 in the shape that the signer asks for. */
class Sha256 {
  readonly #hash;

  constructor(key?: unknown) {
    this.#hash = key === undefined ? createHash('sha256') : createHmac('sha256', key as string | Uint8Array);
  }

  update(data: unknown): void {
    this.#hash.update(data as string | Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}
