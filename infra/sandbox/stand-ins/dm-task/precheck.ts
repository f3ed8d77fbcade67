// Three of the checks that DM makes before it stores a task: two that fail, and one that warns.
import type { Database } from './databases.ts';
import { DmError } from './wire.ts';

const HEADING = 'fail to check synchronization configuration with type';

export function precheck(sources: Database[], ignored: string[] = []): string {
  const finding = (item: string, state: string, short_error: string) =>
    ignored.includes(item) || ignored.includes('all')
      ? []
      : [{ id: 0, name: `mysql_${item}`, desc: '', state, errors: [{ severity: state, short_error }], extra: '' }];
  const results = sources.flatMap(({ binlogFormat, hasPurged, version }) => [
    ...(hasPurged ? finding('meta_position', 'fail', 'the position is not valid, or purged') : []),
    ...(binlogFormat === 'ROW'
      ? []
      : finding('binlog_format', 'fail', `binlog_format is ${binlogFormat}, and should be ROW`)),
    ...(/^(5\.[67]|8\.0)\./.test(version) ? [] : finding('version', 'warn', `version ${version} is untested`)),
  ]);
  if (results.length === 0) return 'pre-check is passed. ';
  const failed = results.filter(({ state }) => state === 'fail').length;
  const summary = {
    passed: failed === 0,
    total: 8,
    successful: 8 - results.length,
    failed,
    warning: results.length - failed,
  };
  const detail = JSON.stringify({ results, summary }, undefined, '\t');
  if (failed > 0) throw new DmError(26_005, `${HEADING}: check was failed, please see detail\n detail: ${detail}`);
  return `${HEADING}: no errors but some warnings\n detail: ${detail}`;
}
