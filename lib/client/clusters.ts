import { clusterSecretName } from '../api/stack.ts';
import type { Lullplane } from './client.ts';

/** Puts a kubeconfig where `connection.kubeconfigSecret: <name>` finds it. */
export async function storeKubeconfig({ stack, aws }: Lullplane, name: string, kubeconfig: string): Promise<void> {
  const { CreateSecretCommand, PutSecretValueCommand, ResourceExistsException, SecretsManagerClient } =
    await import('@aws-sdk/client-secrets-manager');
  const secrets = new SecretsManagerClient(aws);
  const Name = clusterSecretName(stack, name);
  try {
    await secrets.send(new CreateSecretCommand({ Name, SecretString: kubeconfig }));
  } catch (error) {
    if (!(error instanceof ResourceExistsException)) throw error;
    await secrets.send(new PutSecretValueCommand({ SecretId: Name, SecretString: kubeconfig }));
  }
}
