import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { hashOf } from '../api/hash.ts';
import { awsDefaults, messageBody, sqsDefaults } from '../cloud/aws.ts';
import { environment } from '../cloud/environment.ts';
import { Table } from '../store/table.ts';

let sharedTable: Table | undefined;
let sqs: SQSClient | undefined;

export const table = (): Table => (sharedTable ??= new Table(environment.tableName, awsDefaults));

/** Sends to a function's queue. With the cluster as its group, SQS keeps a busy cluster from starving the others. */
export async function sendTo(functionName: string, cluster: string, body: unknown, delaySeconds = 0): Promise<void> {
  sqs ??= new SQSClient(sqsDefaults);
  await sqs.send(
    new SendMessageCommand({
      QueueUrl: environment.queueUrlPrefix + functionName,
      MessageBody: messageBody(body),
      MessageGroupId: cluster.length <= 128 ? cluster : hashOf(cluster),
      DelaySeconds: delaySeconds,
    }),
  );
}
