// dm-master's HTTP API.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Server } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { MigrationStandIn } from '../dm-task/index.ts';
import type { Ensemble, Process } from './ensemble.ts';

export interface Witness {
  /** Something that cannot be undone. */
  did(what: string): void;
  noted(what: string): void;
  harmed(what: string): void;
}

type Answer = [status: number, body: unknown];

const OK: Answer = [200, { result: true, msg: '' }];
const coded = (code: number, message: string) =>
  `[code=${code}:class=dm-master:scope=internal:level=low], Message: ${message}`;
const refused = (msg: string): Answer => [200, { result: false, msg }];
const failed = (status: number, code: number, message: string): Answer => [status, { code, message, details: [] }];
const byName = (a: { name: string }, b: { name: string }) => a.name.localeCompare(b.name);

export function createApi(ensemble: Ensemble, self: Process, witness: Witness, migrations: MigrationStandIn): Server {
  const { tls } = self.launch;
  const handle = (request: IncomingMessage, response: ServerResponse) => {
    if (tls?.allowedName && (request.socket as TLSSocket).getPeerCertificate().subject.CN !== tls.allowedName) {
      request.socket.destroy();
    } else if (request.url === '/status') {
      response.end(`Release Version: ${self.launch.runtime.container.image?.split(':').at(-1)}\n`);
    } else if (/^\/(api\/v1|apis\/v1alpha1\/tasks)\//.test(request.url ?? '')) {
      void migrations.serve(ensemble, self, request, response);
    } else {
      const [status, body] = answer(ensemble, self, witness, request);
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    }
  };
  return tls ? createTlsServer({ ...tls, requestCert: true, rejectUnauthorized: true }, handle) : createServer(handle);
}

export function answer(
  ensemble: Ensemble,
  self: Process,
  witness: Witness,
  { method, url = '' }: { method?: string; url?: string },
): Answer {
  const { pathname, searchParams } = new URL(url, 'http://dm-master');
  const route = `${method} ${pathname.replace('/apis/v1alpha1', '')}`;
  const [, operation] = /^PUT \/leader\/([^/]+)$/.exec(route) ?? [];
  if (operation) return operateLeader(self, operation, witness);
  const [, type, name = ''] = /^DELETE \/members\/([^/]+)\/([^/]*)$/.exec(route) ?? [];
  if (!type && route !== 'GET /members') return failed(501, 12, 'Not Implemented');

  if (!ensemble.leader)
    return failed(500, 2, coded(38_043, "master is not leader, and can't forward request to leader"));
  if (!ensemble.leader.up) return failed(503, 14, 'connection error: connection refused');
  if (!type) return [200, { result: true, msg: '', members: listMembers(ensemble, searchParams) }];
  if (!ensemble.hasQuorum) return refused('etcdserver: request timed out');
  if (type === 'master') return removeMaster(ensemble, name, witness);
  return type === 'worker'
    ? removeWorker(ensemble, name, witness)
    : refused(coded(38_049, `offline member type ${type} is invalid`));
}

function operateLeader(self: Process, operation: string, witness: Witness): Answer {
  if (['0', 'InvalidLeaderOp'].includes(operation)) return refused('operate InvalidLeaderOp is not supported');
  const evicts = ['1', 'EvictLeaderOp'].includes(operation);
  if (!evicts && !['2', 'CancelEvictLeaderOp'].includes(operation))
    return failed(400, 3, `type mismatch, parameter: op, error: ${operation} is not valid`);
  if (self.evicted !== evicts) witness.noted(`${evicts ? 'evicted' : 'readmitted'} ${self.launch.name}`);
  self.evicted = evicts;
  return OK;
}

function listMembers(ensemble: Ensemble, query: URLSearchParams): object[] {
  const { leader, members, workers, hasQuorum, schedulerStopped } = ensemble;
  const isNamed = ({ name }: { name: string }) => !query.has('names') || query.getAll('names').includes(name);
  const masters = members.map(({ name, id, process, peerURL, clientURL }) => ({
    name,
    memberID: id,
    alive: process?.up ?? false,
    peerURLs: [peerURL],
    clientURLs: clientURL ? [clientURL] : [],
  }));
  const registered = [...workers].map(([name, worker]) => ({
    name,
    addr: worker.launch.flags['advertise-addr'],
    stage: ensemble.stageOf(worker),
    source: '',
  }));
  const groups = {
    leader: { msg: '', name: leader?.launch.name, addr: leader?.launch.flags['advertise-addr'] },
    master: hasQuorum
      ? { msg: '', masters: masters.filter(isNamed).toSorted(byName) }
      : { msg: 'etcdserver: request timed out', masters: [] },
    worker: schedulerStopped
      ? { msg: coded(46_001, 'the scheduler has not started'), workers: [] }
      : { msg: '', workers: registered.filter(isNamed).toSorted(byName) },
  };
  const asked = Object.entries(groups).filter(([group]) => query.get(group) === 'true');
  return (asked.length > 0 ? asked : Object.entries(groups)).map(([group, content]) => ({ [group]: content }));
}

function removeMaster(ensemble: Ensemble, name: string, witness: Witness): Answer {
  const member = ensemble.members.find((candidate) => candidate.name === name);
  if (!member) return refused(coded(38_048, `dm-master with name ${name} not exists`));
  const refusal = ensemble.refuseRemoval(member);
  if (refusal?.harmful) witness.harmed(`removing ${name} would have cost the quorum`);
  if (refusal) return refused(refusal.message);
  if (member.process && member.process === ensemble.leader) witness.harmed(`${name} was removed while it led`);
  ensemble.remove(member);
  witness.did(`removed ${name || `the nameless master at ${member.peerURL}`}`);
  return OK;
}

function removeWorker(ensemble: Ensemble, name: string, witness: Witness): Answer {
  const worker = ensemble.workers.get(name);
  if (!worker) return refused(coded(46_004, `dm-worker with name ${name} not exists`));
  if (ensemble.stageOf(worker) !== 'offline')
    return refused(coded(46_005, `dm-worker with name ${name} is still online`));
  ensemble.workers.delete(name);
  witness.did(`removed ${name}`);
  return OK;
}
