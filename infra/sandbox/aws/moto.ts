import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AwsSettings } from '../../../lib/client/stack.ts';
import { freePort, type Processes } from '../processes.ts';

export const REGION = 'us-east-1';
/** moto's own. */
export const ACCOUNT_ID = '123456789012';

export type EmulatorSettings = AwsSettings & { endpoint: string };

export const emulatorSettings = (endpoint: string, accessKeyId = 'sandbox'): EmulatorSettings => ({
  endpoint,
  region: REGION,
  credentials: { accessKeyId, secretAccessKey: 'sandbox' },
});

/** Points any AWS SDK at the emulator, and away from the user's own credentials. */
export const emulatorEnvironment = (endpoint: string, accessKeyId = 'sandbox'): Record<string, string> => ({
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: REGION,
  AWS_DEFAULT_REGION: REGION,
  AWS_ACCESS_KEY_ID: accessKeyId,
  AWS_SECRET_ACCESS_KEY: 'sandbox',
  AWS_EC2_METADATA_DISABLED: 'true',
});

/** Settings that would win over `emulatorEnvironment`. */
export const conflictingAwsVariables = (env: NodeJS.ProcessEnv): string[] =>
  Object.keys(env).filter((name) =>
    /^AWS_(PROFILE|DEFAULT_PROFILE|SESSION_TOKEN|IGNORE_CONFIGURED_ENDPOINT_URLS|ENDPOINT_URL_\w+)$/.test(name),
  );

/** moto gives each request a thread, and checks a condition apart from its write. Python runs this as it starts. */
const ONE_TABLE_REQUEST_AT_A_TIME = `
import threading
from moto.dynamodb.responses import DynamoHandler

lock, call_action = threading.RLock(), DynamoHandler.call_action

def call_alone(self):
    with lock:
        return call_action(self)

DynamoHandler.call_action = call_alone
`;

export async function startMoto(processes: Processes, wantedPort?: number): Promise<string> {
  const port = wantedPort ?? (await freePort());
  const endpoint = `http://127.0.0.1:${port}`;
  const PYTHONPATH = join(processes.directory, 'moto');
  mkdirSync(PYTHONPATH, { recursive: true });
  writeFileSync(join(PYTHONPATH, 'sitecustomize.py'), ONE_TABLE_REQUEST_AT_A_TIME);
  const env = {
    ...emulatorEnvironment(endpoint),
    AWS_ENDPOINT_URL: undefined,
    MOTO_EC2_LOAD_DEFAULT_AMIS: 'false',
    PYTHONPATH,
  };
  await processes
    .start('moto', ['moto_server', '-H', '127.0.0.1', '-p', String(port)], env)
    .ready(async () => (await fetch(`${endpoint}/moto-api/data.json`)).ok);
  return endpoint;
}
