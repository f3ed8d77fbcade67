import { allowOnlyLoopback } from './loopback.ts';
import { Processes } from './processes.ts';
import { type Sandbox, type SandboxOptions, startSandbox } from './sandbox.ts';

/** Gives this process over to a sandbox until `use` ends. A signal ends everything, at any moment, and leaves nothing. */
export async function withSandbox(
  options: SandboxOptions,
  use: (sandbox: Sandbox) => Promise<void>,
  statusOnSignal: number,
): Promise<void> {
  process.env.AWS_EC2_METADATA_DISABLED = 'true';
  allowOnlyLoopback();

  const processes = new Processes(options.directory);
  processes.removeDirectoryOnExit();
  let isEnding = false;
  const end = () => {
    if (!isEnding) void processes.dispose().finally(() => process.exit(statusOnSignal));
    isEnding = true;
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, end);
  try {
    const sandbox = await startSandbox(options, processes);
    await use(sandbox).finally(() => sandbox.stop());
  } catch (error) {
    // After a signal, failures only say that the servers are gone.
    if (!isEnding) throw error;
  } finally {
    await processes.dispose();
  }
}
