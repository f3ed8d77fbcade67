// What Lambda does around a handler, for the host and the scenario harness alike.
import { randomUUID } from 'node:crypto';
import type { Context } from 'aws-lambda';
import { isRecord } from '../../../lib/api/values.ts';
import { ACCOUNT_ID, REGION } from './moto.ts';

export type Handler = (
  event: unknown,
  context: Context,
) => Promise<{ batchItemFailures?: { itemIdentifier: string }[] } | undefined>;

export function lambdaContext(functionName: string, timeoutSeconds: number): Context {
  const deadline = performance.now() + timeoutSeconds * 1000;
  const context: Partial<Context> = {
    functionName,
    functionVersion: '$LATEST',
    invokedFunctionArn: `arn:aws:lambda:${REGION}:${ACCOUNT_ID}:function:${functionName}`,
    memoryLimitInMB: '256',
    awsRequestId: randomUUID(),
    getRemainingTimeInMillis: () => Math.max(0, Math.round(deadline - performance.now())),
  };
  return context as Context;
}

export function sqsRecord(
  queueArn: string,
  message: { MessageId?: string; ReceiptHandle?: string; Body?: string; Attributes?: object },
) {
  return {
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    attributes: message.Attributes,
    messageAttributes: {},
    eventSource: 'aws:sqs',
    eventSourceARN: queueArn,
    awsRegion: REGION,
  };
}

/** Lambda's event filtering, as far as nesting, literals and `exists` go. */
export function matchesFilter(pattern: unknown, value: unknown): boolean {
  if (Array.isArray(pattern))
    return pattern.some((rule) => (isRecord(rule) ? rule.exists === (value !== undefined) : rule === value));
  return (
    isRecord(pattern) &&
    Object.entries(pattern).every(([key, inner]) => matchesFilter(inner, isRecord(value) ? value[key] : undefined))
  );
}
