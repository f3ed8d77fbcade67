// A real registry on loopback, and the images that the tests push to it.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { freePort, type Processes } from '../../infra/sandbox/processes.ts';

export interface Image {
  /** Executable files, by path. */
  files: Record<string, string | Buffer>;
  /** Paths that lead to /bin/busybox. */
  links?: string[];
  entrypoint?: string[];
}

const OCI = 'application/vnd.oci.image';
const BUSYBOX = '/bin/busybox';

export function busyboxImage(files = {}): Image {
  const applets = execFileSync(BUSYBOX, ['--list'], { encoding: 'utf8' }).trim().split('\n');
  return {
    files: { [BUSYBOX]: readFileSync(BUSYBOX), ...files },
    links: applets.filter((applet) => applet !== 'busybox').map((applet) => `/bin/${applet}`),
  };
}

function layerOf({ files, links = [] }: Image): Buffer {
  const root = mkdtempSync(join(tmpdir(), 'layer-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: 0o755 });
  }
  for (const path of links) symlinkSync(BUSYBOX, join(root, path));
  return execFileSync('tar', ['--create', '--mode=a+rX', '--directory', root, '.'], { maxBuffer: Infinity });
}

/** The registry takes only bcrypt, which Node.js lacks and every Debian's Perl has. */
const bcrypt = (password: string) =>
  execFileSync('perl', ['-e', 'print crypt($ARGV[0], $ARGV[1])', password, `$2a$04$${'.'.repeat(22)}`]).toString();

/** With `login`, it serves nobody else. */
export async function startRegistry(processes: Processes, name: string, login?: { user: string; password: string }) {
  const host = `127.0.0.1:${await freePort()}`;
  const path = join(processes.directory, name);
  if (login) writeFileSync(`${path}.htpasswd`, `${login.user}:${bcrypt(login.password)}\n`);
  const config = {
    version: '0.1',
    http: { addr: host },
    storage: { filesystem: { rootdirectory: path } },
    auth: login && { htpasswd: { realm: name, path: `${path}.htpasswd` } },
  };
  writeFileSync(`${path}.json`, JSON.stringify(config));
  const auth = login && btoa(`${login.user}:${login.password}`);

  async function send(method: string, url: string | URL, body?: Buffer, type = 'application/octet-stream') {
    const headers = { 'content-type': type, ...(auth && { authorization: `Basic ${auth}` }) };
    const reply = await fetch(url, { method, headers, body: body && new Uint8Array(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${url.toString()}: ${reply.status} ${text}`);
    return reply;
  }

  async function upload(repository: string, mediaType: string, blob: Buffer) {
    const digest = `sha256:${createHash('sha256').update(blob).digest('hex')}`;
    const url = new URL((await send('POST', `${repository}/blobs/uploads/`)).headers.get('location')!);
    url.searchParams.set('digest', digest);
    await send('PUT', url, blob);
    return { mediaType, digest, size: blob.length };
  }

  const registry = processes.start(name, ['docker-registry', 'serve', `${path}.json`]);
  await registry.ready(async () => (await send('GET', `http://${host}/v2/`)).ok);

  return {
    host,
    dockerConfig: JSON.stringify({ auths: { [host]: { auth } } }),
    /** Returns the image's reference. */
    async push(imageName: string, image: Image): Promise<string> {
      const json = (value) => Buffer.from(JSON.stringify(value));
      const repository = `http://${host}/v2/${imageName}`;
      const layer = await upload(repository, `${OCI}.layer.v1.tar`, layerOf(image));
      const settings = {
        os: 'linux',
        architecture: process.arch === 'x64' ? 'amd64' : process.arch,
        config: { Env: ['PATH=/bin'], Entrypoint: image.entrypoint },
        rootfs: { type: 'layers', diff_ids: [layer.digest] },
      };
      const manifest = {
        schemaVersion: 2,
        mediaType: `${OCI}.manifest.v1+json`,
        config: await upload(repository, `${OCI}.config.v1+json`, json(settings)),
        layers: [layer],
      };
      await send('PUT', `${repository}/manifests/test`, json(manifest), manifest.mediaType);
      return `${host}/${imageName}:test`;
    },
  };
}
