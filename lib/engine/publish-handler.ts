import type { DynamoDBStreamEvent } from 'aws-lambda';
import { lambda } from './lambda.ts';
import { publish } from './publish.ts';

export const publishHandler = () => lambda((event: DynamoDBStreamEvent) => publish(event.Records));
