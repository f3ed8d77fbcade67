import type { DynamoDBStreamEvent } from 'aws-lambda';
import { lambda } from '../lib/engine/lambda.ts';
import { publish } from '../lib/engine/publish.ts';

export const handler = lambda((event: DynamoDBStreamEvent) => publish(event.Records));
