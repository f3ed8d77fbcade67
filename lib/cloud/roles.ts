import type { AwsCredentials } from './aws.ts';
import { awsDefaults } from './aws.ts';
import { environment } from './environment.ts';

export interface Role {
  roleArn?: string;
  externalId?: string;
}

/** An EKS token lasts 15 minutes, and dies with the credentials that signed it. */
const RENEW_BEFORE_MS = 16 * 60_000;

const sessions = new Map<string, AwsCredentials>();

/** Credentials of the stack's access role; or, given `roleArn`, of a role that trusts it. */
export async function assumeRole({ roleArn, externalId }: Role = {}): Promise<AwsCredentials> {
  const key = `${roleArn} ${externalId}`;
  const held = sessions.get(key);
  if (held?.expiration && held.expiration.getTime() - Date.now() > RENEW_BEFORE_MS) return held;

  const { AssumeRoleCommand, STSClient } = await import('@aws-sdk/client-sts');
  const sts = new STSClient({ ...awsDefaults, ...(roleArn && { credentials: await assumeRole() }) });
  const { Credentials: granted } = await sts.send(
    new AssumeRoleCommand({
      RoleArn: roleArn ?? environment.accessRoleArn,
      RoleSessionName: 'lullplane',
      ExternalId: externalId,
    }),
  );
  if (!granted?.AccessKeyId || !granted.SecretAccessKey) throw new Error('STS returned no credentials');
  const credentials = {
    accessKeyId: granted.AccessKeyId,
    secretAccessKey: granted.SecretAccessKey,
    sessionToken: granted.SessionToken,
    expiration: granted.Expiration,
  };
  sessions.set(key, credentials);
  return credentials;
}
