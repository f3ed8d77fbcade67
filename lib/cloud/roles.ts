import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { type AwsCredentials, awsDefaults } from './aws.ts';
import { environment } from './environment.ts';

export interface Role {
  roleArn?: string;
  externalId?: string;
}

/** An EKS token lasts 15 minutes, and dies with the credentials that signed it. The library's own cache would keep them too long. */
const RENEW_BEFORE_MS = 16 * 60_000;

const sessions = new Map<string, AwsCredentials>();

/** Credentials of the stack's access role; or, given `roleArn`, of a role that trusts it. */
export async function assumeRole({ roleArn, externalId }: Role = {}): Promise<AwsCredentials> {
  const key = `${roleArn} ${externalId}`;
  const held = sessions.get(key);
  if (held?.expiration && held.expiration.getTime() - Date.now() > RENEW_BEFORE_MS) return held;

  const credentials = await fromTemporaryCredentials({
    params: { RoleArn: roleArn ?? environment.accessRoleArn, RoleSessionName: 'lullplane', ExternalId: externalId },
    masterCredentials: roleArn ? await assumeRole() : undefined,
    clientConfig: awsDefaults,
  })();
  sessions.set(key, credentials);
  return credentials;
}
