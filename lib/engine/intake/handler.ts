import { processPartialResponse, SqsFifoPartialProcessorAsync } from '@aws-lambda-powertools/batch';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { environment } from '../../cloud/environment.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import { deployed } from '../kind-code.ts';
import { lambda } from '../lambda.ts';
import { logged } from '../queue-handler.ts';
import { intake } from './intake.ts';

export function intakeHandler(kinds: readonly KindDefinition[]) {
  const handle = logged(({ body, messageId, attributes, eventSourceARN }) =>
    intake(deployed(kinds), {
      body,
      messageId,
      sender: attributes.SenderId,
      fromAdminQueue: eventSourceARN.endsWith(`:${environment.stack}-admin.fifo`),
    }),
  );

  return lambda<SQSEvent, SQSBatchResponse>(async (event, context) => {
    // Order matters only within a message group, so the groups of a batch run side by side.
    const groups = Map.groupBy(event.Records, ({ attributes }) => attributes.MessageGroupId);
    const responses = await Promise.all(
      [...groups.values()].map((Records) =>
        processPartialResponse({ Records }, handle, new SqsFifoPartialProcessorAsync(), {
          context,
          throwOnFullBatchFailure: false,
        }),
      ),
    );
    return { batchItemFailures: responses.flatMap(({ batchItemFailures }) => batchItemFailures) };
  });
}
