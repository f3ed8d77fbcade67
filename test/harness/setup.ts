import { conflictingAwsVariables, emulatorEnvironment } from '../../infra/sandbox/aws/moto.ts';
import { allowOnlyLoopback } from '../../infra/sandbox/loopback.ts';

// This file runs before every test file, in a process that outlives them.
if (!process.env.LULLPLANE_TEST_SET_UP) {
  allowOnlyLoopback();
  for (const name of [...conflictingAwsVariables(process.env), 'LULLPLANE_STACK', 'LULLPLANE_CLUSTER', 'KUBECONFIG'])
    delete process.env[name];
  Object.assign(process.env, emulatorEnvironment('http://127.0.0.1:1'), {
    LULLPLANE_TEST_SET_UP: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    METADATA_SERVER_DETECTION: 'none',
  });
}
