// A task's work on each source, in this project's terms.
import prettyBytes from 'pretty-bytes';
import { type Place, positionIn } from './binlog.ts';
import { type Subtask, tidied } from './replies.ts';
import type { Binding, SourceState } from './status.ts';

export interface Seen {
  state: SourceState;
  checkpoint?: Place;
  /** Where the source's binlog ends. */
  end?: Place;
}

export const UNITS = ['Dump', 'Load', 'Sync'];
const STAGES = ['New', 'Running', 'Pausing', 'Paused', 'Resuming', 'Stopping', 'Stopped', 'Finished'];

export const isUnknown = ({ stage }: SourceState): boolean => stage === 'Unknown';
/** A task that was told to stop is `Paused`. It is `Stopped` if it has not run since its worker loaded it. */
export const isHalted = ({ stage }: SourceState): boolean => stage === 'Paused' || stage === 'Stopped';
export const isAtRest = (state: SourceState): boolean => isHalted(state) || state.stage === 'Finished';
export const hasFailed = (state: SourceState): boolean => state.error !== undefined && !isUnknown(state);

/** `subtask` is absent if DM did not list the source. Its texts have been redacted. */
export function seenOf({ source: name, gtid: followsGtid }: Binding, subtask: Subtask | undefined): Seen {
  const worker = subtask?.worker_name || undefined;
  const error = tidied(subtask?.error_msg ?? '') || undefined;
  if (!subtask || !STAGES.includes(subtask.stage)) return { state: { name, worker, stage: 'Unknown', error } };

  const { stage, unit, sync_status: sync } = subtask;
  // Without enable_gtid DM reports the source's set, but does not keep up its own.
  const placeOf = (text = '', gtid = '') => {
    const position = positionIn(text);
    return position ? { position, gtid: (followsGtid && gtid.replaceAll(/\s/g, '')) || undefined } : undefined;
  };
  const checkpoint = placeOf(sync?.syncer_binlog, sync?.syncer_binlog_gtid);
  const end = placeOf(sync?.master_binlog, sync?.master_binlog_gtid);
  const blocker = sync?.blocking_ddls[0] ?? (subtask.unresolved_ddl_lock_id || sync?.unresolved_groups[0]?.target);
  const state = {
    name,
    worker,
    stage,
    unit: UNITS.includes(unit) ? unit : undefined,
    ...progressOf(subtask),
    // While the task does not run, DM repeats its last figure.
    lagSeconds: stage === 'Running' ? sync?.seconds_behind_master : undefined,
    checkpoint: checkpoint?.position,
    sourcePosition: end?.position,
    synced: sync?.synced,
    blockedBy: blocker === undefined ? undefined : tidied(blocker) || 'a schema change',
    error,
  };
  return { state, checkpoint, end };
}

function progressOf({ dump_status: dump, load_status: load }: Subtask): Pick<SourceState, 'percent' | 'progress'> {
  // The count of rows is an estimate, and can be exceeded.
  const percentOf = (done: number, total: number) => (total > 0 ? Math.min(100, Math.floor((100 * done) / total)) : 0);
  const bytes = (count: number) => prettyBytes(count, { binary: true });
  if (dump)
    return {
      percent: percentOf(dump.finished_rows, dump.estimate_total_rows),
      progress: `${dump.completed_tables} of ${dump.total_tables} tables, ${dump.finished_rows} of about ${dump.estimate_total_rows} rows`,
    };
  if (!load) return {};
  const { finished_bytes: done, total_bytes: total } = load;
  return { percent: percentOf(done, total), progress: `${bytes(done)} of ${bytes(total)}` };
}
