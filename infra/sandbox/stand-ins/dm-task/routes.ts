// dm-master's routes for sources and tasks, as its leader serves them.
import * as z from 'zod';
import type { Witness } from '../dm-cluster/api.ts';
import type { Scheduler } from './scheduler.ts';
import { DmError, Source, Task } from './wire.ts';

export interface Request {
  method: string;
  /** With its query string. */
  url: string;
  body?: unknown;
}

/** A text is sent as it is, and anything else as JSON. */
export type Answer = [status: number, body?: unknown];

export const NOT_FOUND: Answer = [404, '404 page not found\n'];

const SourceRequest = z.object({ source: Source });
const TaskRequest = z.object({ task: Task });

export function answer(scheduler: Scheduler, request: Request, witness: Witness): Answer {
  try {
    return route(scheduler, request, witness);
  } catch (error) {
    if (error instanceof DmError) return [400, { error_code: error.code, error_msg: error.message }];
    if (error instanceof z.ZodError) return [400, { error_code: 0, error_msg: z.prettifyError(error) }];
    throw error;
  }
}

function route(scheduler: Scheduler, { method, url, body }: Request, witness: Witness): Answer {
  const { pathname, searchParams } = new URL(url, 'http://dm-master');
  const [, , version, collection, name = '', ...rest] = pathname.split('/');
  if (searchParams.has('force')) witness.harmed(`${method} ${pathname} was forced`);
  const echoed = (task: Task) => ({ ...task, target_config: { security: null, ...task.target_config } });

  switch (`${method} ${[version, collection, name && '*', ...rest].filter(Boolean).join('/')}`) {
    case 'POST v1/sources': {
      const { source } = SourceRequest.parse(body);
      scheduler.createSource(source);
      return [201, { security: null, ...source }];
    }
    case 'GET v1/sources/*': {
      const source = scheduler.describeSource(name);
      return source ? [200, source] : [404];
    }
    case 'PUT v1/sources/*': {
      const { source } = SourceRequest.parse(body);
      scheduler.updateSource(name, source);
      return [200, { security: null, ...source }];
    }
    case 'DELETE v1/sources/*':
      scheduler.deleteSource(name);
      return [204];
    case 'POST v1/tasks': {
      const { task } = TaskRequest.parse(body);
      return [201, { check_result: scheduler.createTask(task), task: echoed(task) }];
    }
    case 'PUT v1/tasks/*': {
      const { task } = TaskRequest.parse(body);
      return [200, { check_result: scheduler.updateTask(task), task: echoed(task) }];
    }
    case 'GET v1/tasks/*/status': {
      const data = scheduler.taskStatus(name);
      return [200, { total: data.length, data }];
    }
    case 'POST v1/tasks/*/start': {
      const { remove_meta, start_time } = z.looseObject({}).parse(body);
      if (remove_meta || start_time) witness.harmed(`starting ${name} discarded its progress`);
      scheduler.want(name, 'Running');
      return [200];
    }
    case 'POST v1/tasks/*/stop':
      scheduler.want(name, 'Stopped');
      return [200];
    case 'DELETE v1/tasks/*':
      scheduler.deleteTask(name);
      return [204];
    case 'PUT v1alpha1/tasks/*': {
      const { op } = z.object({ op: z.literal('Delete') }).parse(body);
      const result = scheduler.tasks.has(name);
      scheduler.abandonTask(name);
      return [200, { op, result, msg: result ? '' : `task ${name} has no source or not exist`, sources: [] }];
    }
    default:
      return NOT_FOUND;
  }
}
