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

export async function startMoto(processes: Processes): Promise<string> {
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const env = { ...emulatorEnvironment(endpoint), AWS_ENDPOINT_URL: undefined, MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' };
  await processes
    .start('moto', ['moto_server', '-H', '127.0.0.1', '-p', String(port)], env)
    .ready(async () => (await fetch(`${endpoint}/moto-api/data.json`)).ok);
  return endpoint;
}
