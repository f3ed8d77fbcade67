import { expect, test } from 'vitest';
import { noticeMessage } from '../../../lib/engine/notices.ts';

const stall = (name, message = 'it exists'): any => ({
  resource: { cluster: 'prod', kind: 'ServiceGroup', namespace: 'shop', name },
  type: 'Condition',
  from: 'Healthy',
  to: 'Healthy',
  reason: 'Conflict',
  message,
  conditions: [{ type: 'Stalled', status: 'True', reason: 'Conflict', message }],
});

test("a pod's words stay text in chat", () => {
  const { bodies } = noticeMessage('lp', [stall('web', '``` <!channel> @here <https://evil.test|click>')])!;
  expect(JSON.parse(bodies.default).content.description).toContain(
    "```Conflict: ''' &lt;!channel&gt; @\u200Bhere &lt;https://evil.test|click&gt;```",
  );
});

test('a storm is one message, within the limits of SNS and of chat', () => {
  const { subject, bodies } = noticeMessage(
    'lp',
    Array.from({ length: 40 }, (_, index) => stall(`${'w'.repeat(200)}${index}`, '<'.repeat(1000))),
  )!;
  expect(subject.length).toBeLessThan(100);
  expect(JSON.parse(bodies.default).content.description.length).toBeLessThanOrEqual(8000);
  expect(bodies.email).toContain('shows the other 35');
});

test('what someone asked for is no news', () => {
  const cleared = {
    ...stall('web'),
    type: 'Phase',
    to: 'Deleting',
    conditions: [{ type: 'Stalled', status: 'False' }],
  };
  expect(noticeMessage('lp', [cleared, { ...stall('web'), type: 'Phase', to: 'Cancelled' }])).toBeUndefined();
});
