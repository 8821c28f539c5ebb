"""What `import leapp` gives under `leapp trace --nvidia-leapp`: NVIDIA's interface over leapp's markers.

It follows the documented behaviour of release 0.7.2, and keeps that project's word "node" for a region.
docs/from-nvidia-leapp.md describes it for users.
"""
