import { conflictingAwsVariables, emulatorEnvironment } from '../sandbox/aws/moto.ts';
import { allowOnlyLoopback } from '../sandbox/loopback.ts';

/** Cuts this process off from the user's accounts and clusters. It may outlive many test files, so this is done once. */
export function isolateProcess(): void {
  if (process.env.LULLPLANE_TEST_SET_UP === String(process.pid)) return;
  allowOnlyLoopback();
  for (const name of [...conflictingAwsVariables(process.env), 'LULLPLANE_STACK', 'LULLPLANE_CLUSTER', 'KUBECONFIG'])
    delete process.env[name];
  Object.assign(process.env, emulatorEnvironment('http://127.0.0.1:1'), {
    LULLPLANE_TEST_SET_UP: String(process.pid),
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    METADATA_SERVER_DETECTION: 'none',
  });
}
