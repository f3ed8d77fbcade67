import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { lambda } from './lambda.ts';
import { logger } from './telemetry.ts';

type RecordHandler = (record: SQSRecord, context: Context) => Promise<void>;

/** The batch library keeps a record's error to itself. */
export const logged =
  (handle: RecordHandler): RecordHandler =>
  async (record, context) => {
    try {
      await handle(record, context);
    } catch (error) {
      logger.error('cannot handle a message', { messageId: record.messageId, error });
      throw error;
    }
  };

/** Handles a standard queue's records side by side, and reports those that threw. */
export const queueHandler = (handle: RecordHandler) =>
  lambda<SQSEvent, SQSBatchResponse>((event, context) =>
    processPartialResponse(event, logged(handle), new BatchProcessor(EventType.SQS), {
      context,
      throwOnFullBatchFailure: false,
    }),
  );
