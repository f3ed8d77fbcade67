import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import { useState } from 'preact/hooks';
import type { Samples } from '../../kit/samples.ts';
import { Card } from './parts.tsx';
import { clockText } from './time.tsx';

function figureText(value: number, unit: string): string {
  if (unit.startsWith('bytes')) return prettyBytes(value, { binary: true }) + unit.slice('bytes'.length);
  if (unit === 'seconds') return value === 0 ? '0s' : prettyMs(value * 1000, { unitCount: 2 });
  return `${value.toLocaleString('en', { maximumFractionDigits: 2 })} ${unit}`;
}

export function Plot({ samples: { title = 'Over time', unit, points } }: { samples: Samples }) {
  const [pointedAt, setPointedAt] = useState<number>();
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return null;
  const values = points.map(([, value]) => value);
  const [low, peak] = [Math.min(0, ...values), Math.max(0, ...values)];
  const high = peak === low ? low + 1 : peak;
  const x = (time: number) => (last[0] === first[0] ? 100 : (100 * (time - first[0])) / (last[0] - first[0]));
  const y = (value: number) => (100 * (high - value)) / (high - low);
  const line = [`0,${y(first[1])}`, ...points.map(([time, value]) => `${x(time)},${y(value)}`)].join(' ');
  const distance = ([time]: [number, number]) => Math.abs(x(time) - (pointedAt ?? 100));
  const [time, value] = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  const point = ({ clientX, currentTarget }: PointerEvent) => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    setPointedAt((100 * (clientX - left)) / width);
  };
  const summary = `${title}: ${figureText(last[1], unit)} at last, and ${figureText(peak, unit)} at most`;
  return (
    <Card
      title={title}
      aside={
        <span>
          <b>{figureText(value, unit)}</b> <span class="quiet">at {clockText(time)}</span>
        </span>
      }
    >
      <div class="plot">
        <div class="y-axis">
          {[high, (high + low) / 2, low].map((mark) => (
            <span>{figureText(mark, unit)}</span>
          ))}
        </div>
        <svg
          viewBox="0 0 100 100"
          preserveAspectRatio="none"
          role="img"
          aria-label={summary}
          onPointerMove={point}
          onPointerLeave={() => setPointedAt(undefined)}
        >
          <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
          <polygon points={`0,100 ${line} 100,100`} />
          <polyline points={line} />
          <path class="dot" d={`M${x(time)} ${y(value)}h0`} />
        </svg>
        <div class="x-axis">
          <span>{clockText(first[0])}</span>
          <span>{clockText(last[0])}</span>
        </div>
      </div>
    </Card>
  );
}
