import { expect, test } from 'vitest';
import { newsOf } from '../../../lib/kinds/machine-link/news.ts';

const found = (count, from = 0) =>
  Array.from({ length: count }, (_, index) => ({ type: 'TagsMissing' as const, instanceId: `i-${from + index}` }));

test('more findings than fit one write, or the status, are each told once over several scans', () => {
  const [findings, all]: any[][] = [found(130), []];
  let scan = { told: [] as string[], news: [] as unknown[], hasMore: true };
  while (scan.hasMore) all.push(...(scan = newsOf(findings, scan)).news);
  expect([all, newsOf(findings, scan).news]).toEqual([findings, []]);
});

test('a finding that comes back is new, and one that the last release showed is not', () => {
  const { told } = newsOf([], newsOf(found(1), {}));
  expect(newsOf(found(1), { told }).news).toEqual(found(1));
  expect(newsOf(found(2), { findings: found(1) }).news).toEqual(found(1, 1));
});
