"""A geometric fabric that steers point robots to their goals around obstacles, marked for leapp:

    leapp trace -- python fabric.py | leapp prune --keep command | leapp export-onnx -o fabric.onnx

Each behaviour gives a force and a metric, which says in what directions it matters. Their sums give the
acceleration. PyTorch computes the attraction and integrates; Warp adds the obstacles and solves. Both use one
stream, and every sum has a fixed order, so results repeat bit for bit.
"""

import torch
import warp as wp
from history import History, parse_options

from leapp_cuda import annotate

ROBOTS, OBSTACLES = 32, 128
TIME_STEP, DAMPING = 0.02, 2.0


@wp.kernel
def avoid_obstacles(
    position: wp.array[wp.vec3],
    velocity: wp.array[wp.vec3],
    obstacles: wp.array[wp.vec4],
    metric: wp.array[wp.mat33],
    force: wp.array[wp.vec3],
    clearance: wp.array[float],
) -> None:
    i = wp.tid()
    total_metric = wp.identity(n=3, dtype=float)  # the attraction's
    total_force = force[i]
    nearest = float(1.0e6)  # a bare literal would be a constant in Warp
    for j in range(obstacles.shape[0]):
        sphere = obstacles[j]
        offset = position[i] - wp.vec3(sphere[0], sphere[1], sphere[2])
        away = wp.normalize(offset)
        gap = wp.max(wp.length(offset) - sphere[3], 0.01)
        approach = wp.min(wp.dot(velocity[i], away), 0.0)
        weight = 0.002 / (gap * gap)
        total_metric += weight * wp.outer(away, away)
        total_force += (weight * approach * approach / gap) * away
        nearest = wp.min(nearest, gap)
    metric[i] = total_metric
    force[i] = total_force
    clearance[i] = nearest


@wp.kernel
def solve(metric: wp.array[wp.mat33], force: wp.array[wp.vec3], acceleration: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    acceleration[i] = wp.inverse(metric[i]) * force[i]


def vectors(tensor: torch.Tensor) -> wp.array:
    return wp.from_torch(tensor, dtype=wp.vec3)


class Fabric:
    def __init__(self) -> None:
        scene = torch.Generator().manual_seed(1)
        centres = torch.rand(OBSTACLES, 3, generator=scene) * 4 - 2
        spheres = torch.cat([centres, torch.full((OBSTACLES, 1), 0.05)], dim=1)
        self.obstacles = wp.array(spheres.numpy(), dtype=wp.vec4)
        self.metric = wp.zeros(ROBOTS, dtype=wp.mat33)
        self.clearance = wp.zeros(ROBOTS, dtype=float)
        self.position = (torch.rand(ROBOTS, 3, generator=scene) * 4 - 2).cuda()
        self.velocity = torch.zeros_like(self.position)
        annotate.register_buffer("fabric", {"obstacles": self.obstacles, "metric": self.metric})

    def step(self, goal: torch.Tensor) -> tuple[torch.Tensor, wp.array]:
        """Returns the commanded acceleration, and each robot's distance from the nearest obstacle."""
        goal = annotate.input_tensors("fabric", {"goal": goal})
        position, velocity = annotate.state_tensors(
            "fabric", {"position": self.position, "velocity": self.velocity}
        )

        error = goal - position
        force = 4 * error / (error.norm(dim=-1, keepdim=True) + 0.1) - DAMPING * velocity
        command = torch.empty_like(force)
        with annotate.warp_op("fabric"):
            scene = [vectors(position), vectors(velocity), self.obstacles]
            wp.launch(avoid_obstacles, ROBOTS, scene, [self.metric, vectors(force), self.clearance])
            wp.launch(solve, ROBOTS, [self.metric, vectors(force)], [vectors(command)])
        self.velocity = velocity + TIME_STEP * command
        self.position = position + TIME_STEP * self.velocity

        annotate.update_state("fabric", {"position": self.position, "velocity": self.velocity})
        annotate.output_tensors("fabric", {"command": command, "clearance": self.clearance})
        return command, self.clearance


def main() -> None:
    options = parse_options(__doc__)
    wp.init()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), wp.ScopedStream(wp.stream_from_torch(stream)):
        fabric = Fabric()
        goals = torch.Generator().manual_seed(options.seed)
        history = History(options.save)
        for _ in range(options.steps):
            goal = torch.randn(ROBOTS, 3, generator=goals).cuda()
            command, clearance = fabric.step(goal)
            history.add(goal=goal, command=command, clearance=wp.to_torch(clearance))
        history.save()
        print(f"least clearance after {options.steps} steps: {clearance.numpy().min():g}")


if __name__ == "__main__":
    main()
