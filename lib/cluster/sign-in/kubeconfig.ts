import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { clusterSecretName } from '../../api/stack.ts';
import { awsClient } from '../../cloud/cloud.ts';
import { environment } from '../../cloud/environment.ts';
import type { SignIn } from '../../kube/connection.ts';

/** A rotated secret is read again after this long, or at the first 401. */
const REREAD_AFTER_MS = 60 * 60_000;

export async function signInWithKubeconfig(secret: string): Promise<SignIn> {
  const SecretId = clusterSecretName(environment.stack, secret);
  const { SecretString = '' } = await awsClient(SecretsManagerClient)
    .send(new GetSecretValueCommand({ SecretId }))
    .catch((error: Error) => {
      throw new Error(`cannot read the secret ${SecretId}: ${error.message}`);
    });
  return { ...selfContained(SecretString), expiresAt: Date.now() + REREAD_AFTER_MS };
}

function selfContained(text: string): Omit<SignIn, 'expiresAt'> {
  // Before parsing, because the library reads this file as it loads.
  if (/token-?file/i.test(text.replaceAll(/[\w+/=.-]{60,}/g, ''))) throw refusal('reads a file (tokenFile)');
  const config = new KubeConfig();
  try {
    config.loadFromString(text);
  } catch {
    // The parser's message quotes the text, and with it the credential.
    throw new Error('the secret is not a valid kubeconfig');
  }
  config.setCurrentContext(config.getCurrentContext() || (config.contexts[0]?.name ?? ''));
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!cluster || !user) throw new Error("the kubeconfig's current context names no cluster or no user");
  if (user.exec || user.authProvider) throw refusal('runs a command (exec or auth-provider)');
  if (cluster.caFile || user.certFile || user.keyFile) throw refusal('reads a file');
  if (!cluster.server.startsWith('https://')) throw new Error("the kubeconfig's server must be an https:// address");
  return { cluster, user };
}

const refusal = (what: string) =>
  new Error(
    `the kubeconfig ${what}, which is refused; embed a token or a client certificate, or use connection.eks or connection.gke`,
  );
