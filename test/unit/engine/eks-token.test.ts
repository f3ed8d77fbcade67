import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { eksToken } from '../../../lib/cluster/sign-in/eks.ts';

const decode = (token) => {
  const url = new URL(Buffer.from(token.replace(/^k8s-aws-v1\./, ''), 'base64url').toString());
  return {
    address: url.origin + url.pathname,
    query: Object.fromEntries(url.searchParams),
    raw: url.search.slice(1).split('&').toSorted(),
  };
};

test.each([
  ['long-lived', undefined],
  ['temporary', 'session/token+with=odd characters'],
])('an EKS token from %s credentials equals the one that the AWS CLI makes', async (_kind, sessionToken) => {
  const credentials = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'dummy', sessionToken };
  const env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_STS_REGIONAL_ENDPOINTS: 'regional',
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  };
  // It only signs: no request is sent.
  const reference = JSON.parse(
    execFileSync('aws', ['eks', 'get-token', '--cluster-name', 'prod', '--region', 'eu-west-1'], {
      env,
      encoding: 'utf8',
    }),
  ).status.token;
  const signedAt = new Date(
    decode(reference).query['X-Amz-Date'].replace(/(....)(..)(..)T(..)(..)(..)/, '$1-$2-$3T$4:$5:$6'),
  );

  const ours = await eksToken('prod', 'eu-west-1', credentials, signedAt);
  expect(ours).toMatch(/^k8s-aws-v1\.[\w-]+$/);
  expect(decode(ours)).toEqual(decode(reference));
});
