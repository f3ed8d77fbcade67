// Shell completion. Each shell's script only asks `lullplane __complete`, so it never goes out of date.
import { setTimeout as sleep } from 'node:timers/promises';
import { Argument, type Command, type Option } from 'commander';
import { CLUSTER_KIND } from '../../api/resource.ts';
import { connect, type Flags, localKinds, onRun } from '../options.ts';

const SCRIPTS: Record<string, string> = {
  bash: `_lullplane() {
  mapfile -t COMPREPLY < <(lullplane __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _lullplane lullplane`,
  zsh: `#compdef lullplane
_lullplane() {
  local -a found
  found=(\${(f)"$(lullplane __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( \${#found} )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _lullplane ]]; then _lullplane; else compdef _lullplane lullplane; fi`,
  fish: `function __lullplane_complete
    set -l current (commandline -ct)
    set -l found (lullplane __complete -- (commandline -opc)[2..-1] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c lullplane -f -a '(__lullplane_complete)'`,
};

/** A stack that does not answer must not hold the prompt. */
const PATIENCE_MS = 3_000;

interface Line {
  command: Command;
  args: string[];
  flags: Record<string, string>;
  /** The option whose value comes next. */
  open?: Option;
}

export function addCompletionCommands(program: Command): void {
  const completion = program
    .command('completion')
    .description("print a shell's completion script; load it with: source <(lullplane completion bash)")
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)));
  onRun(completion, async ([shell = '']) => console.log(SCRIPTS[shell]));

  onRun(program.command('__complete [words...]', { hidden: true }), async (words) => {
    const typed = words.at(-1) ?? '';
    const found = await Promise.race([
      candidates(readLine(program, words.slice(0, -1)), typed).catch(() => []),
      sleep(PATIENCE_MS, undefined, { ref: false }),
    ]);
    // oxlint-disable-next-line unicorn/no-process-exit -- A request that hangs would keep the process alive.
    if (!found) process.exit(0);
    for (const candidate of new Set(found)) if (candidate.startsWith(typed)) console.log(candidate);
  });
}

const optionsOf = (command: Command | null): Option[] =>
  command ? [...command.options, ...optionsOf(command.parent)] : [];

function readLine(program: Command, words: string[]): Line {
  const line: Line = { command: program, args: [], flags: {} };
  // bash splits --flag=value into three words, and the other shells do not.
  for (const word of words.flatMap((each) => (each.startsWith('--') ? each.split('=') : each === '=' ? [] : each))) {
    const { command, open } = line;
    const option = optionsOf(command).find(({ short, long }) => word === short || word === long);
    const subcommand = command.commands.find((each) => each.name() === word);
    line.open = !open && option?.required ? option : undefined;
    if (open) line.flags[open.attributeName()] = word;
    else if (subcommand) line.command = subcommand;
    else if (!word.startsWith('-')) line.args.push(word);
  }
  return line;
}

async function candidates({ command, args, flags, open }: Line, typed: string): Promise<string[]> {
  if (open?.long === '--cluster') return namesOf(CLUSTER_KIND, flags);
  if (open?.long === '--kind') return kindNames(flags);
  if (open) return (open.argChoices ?? []).map((choice) => choice.replace(/=.*/, '='));
  if (typed.startsWith('-')) return [...optionsOf(command).flatMap(({ long }) => long ?? []), '--help'];
  if (command.commands.length > 0)
    return command
      .createHelp()
      .visibleCommands(command)
      .map((each) => each.name());

  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[args.length] ?? (last?.variadic ? last : undefined);
  const [kind] = args;
  if (argument?.name().startsWith('kind')) return kindNames(flags);
  if (kind && argument?.name().startsWith('name') && command.registeredArguments[0]?.name() === 'kind')
    return namesOf(kind, flags);
  return argument?.argChoices ?? [];
}

async function kindNames(flags: Flags): Promise<string[]> {
  const kinds = await connect(flags).then((client) => client.kinds.catalog ?? [], localKinds);
  return kinds.map(({ kind }) => kind.toLowerCase());
}

async function namesOf(kind: string, flags: Flags): Promise<string[]> {
  const client = await connect(flags);
  const namespace = client.kinds.named(kind).scope === 'cluster' ? undefined : (flags.namespace ?? 'default');
  return (await client.list({ kind, namespace })).map(({ metadata }) => metadata.name);
}
