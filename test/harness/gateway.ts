export { type Answer, awsError, type Call, json, kubeError } from '../../infra/testing/index.ts';
