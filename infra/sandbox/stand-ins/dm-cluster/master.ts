// How a dm-master starts: as itself, by joining, or by founding.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ensemble, type Member } from './ensemble.ts';
import { Fatal, type Launch } from './launch.ts';

export interface Surroundings {
  /** Every ensemble there has been. A data directory names its own by index. */
  ensembles: Ensemble[];
  /** The ensemble that answers at an address. */
  dial(url: string): Ensemble | undefined;
  /** True to play a crash between adding the member and starting it. */
  interruptsJoin: boolean;
}

export function startMaster(launch: Launch, world: Surroundings): { ensemble: Ensemble; member: Member; how: string } {
  const { runtime, flags, name, host, tls } = launch;
  const scheme = tls ? 'https' : 'http';
  const peerURL = flags['advertise-peer-urls'] ?? '';
  if (peerURL !== `${scheme}://${host}:8291` || flags['peer-urls'] !== `${scheme}://0.0.0.0:8291`)
    throw new Fatal(`the other members could not reach ${peerURL}`);
  if (flags.join && flags['initial-cluster']) throw new Fatal('join and initial-cluster exclude each other');

  const directory = join(runtime.root, flags['data-dir'] ?? `default.${name}`);
  const [wal, joinFile] = [join(directory, 'member/wal/0.wal'), join(directory, 'join')];
  const store = (file: string, ensemble: Ensemble, { id }: Member) => {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${world.ensembles.indexOf(ensemble)} ${id}`);
  };
  const started = (ensemble: Ensemble, member: Member, how: string) => {
    store(wal, ensemble, member);
    Object.assign(member, { name, clientURL: `${scheme}://${flags['advertise-addr']}` });
    return { ensemble, member, how };
  };

  const stored = [wal, ...(flags.join ? [joinFile] : [])].find((file) => existsSync(file));
  if (stored) {
    const [index, id] = readFileSync(stored, 'utf8').split(' ');
    const ensemble = world.ensembles[Number(index)];
    const member = ensemble?.members.find((candidate) => candidate.id === id);
    if (!ensemble || !member) throw new Fatal('the member has been permanently removed from the cluster');
    return started(ensemble, member, member.name ? 'restarted' : 'joined');
  }

  if (!flags.join) {
    if ((flags['initial-cluster'] ?? `${name}=${peerURL}`) !== `${name}=${peerURL}`)
      throw new Fatal(`couldn't find local name "${name}" in the initial cluster configuration`);
    const ensemble = new Ensemble();
    world.ensembles.push(ensemble);
    return started(ensemble, ensemble.add(peerURL), 'founded');
  }

  const urls = flags.join.split(',').filter((url) => url.startsWith(`${scheme}://`));
  const ensemble = urls.map((url) => world.dial(url)).find(Boolean);
  if (!ensemble) throw new Fatal(`fail to join embed etcd: nobody answers at ${flags.join}`);
  const isListed = ensemble.members.some((member) => member.name === name);
  const refusal = isListed ? 'missing data or joining a duplicate member' : ensemble.refuseAddition();
  if (refusal) throw new Fatal(`fail to join embed etcd: ${refusal}`);
  const member = ensemble.add(peerURL);
  if (world.interruptsJoin) throw new Fatal('killed while joining');
  store(joinFile, ensemble, member);
  return started(ensemble, member, 'joined');
}
