"""CPack's archive and .deb, unpacked without being installed."""

import re
import shutil

import pytest
from trees import SYSTEM_LIBRARIES, check_no_build_path, check_works, files_of, libraries_from_outside, run


def package(build, folder, generator, pattern):
    cpack = build.cache["CMAKE_CPACK_COMMAND"]
    run(cpack, "--config", build.folder / "CPackConfig.cmake", "-G", generator, "-B", folder, cwd=folder)
    (path,) = folder.glob(pattern)
    return path


def test_the_archive_runs_where_it_is_unpacked(build, tmp_path):
    run("tar", "-xf", package(build, tmp_path, "TGZ", "leapp-cuda-*.tar.gz"), "-C", tmp_path)
    (prefix,) = (path for path in tmp_path.glob("leapp-cuda-*") if path.is_dir())
    check_works(build, prefix, tmp_path)
    check_no_build_path(build, prefix, tmp_path)
    assert libraries_from_outside(prefix) <= SYSTEM_LIBRARIES
    assert not (prefix / "libexec/leapp/cuda").exists()


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="a .deb is made on Debian or Ubuntu")
def test_the_deb_names_its_dependencies_and_keeps_to_its_own_files(build, tmp_path):
    deb, root = package(build, tmp_path, "DEB", "leapp-cuda_*.deb"), tmp_path / "root"
    run("dpkg-deb", "--extract", deb, root)
    check_works(build, root / "usr", tmp_path)
    check_no_build_path(build, root, tmp_path)
    assert [path for path in files_of(root) if "leapp" not in str(path.relative_to(root))] == []
    assert (root / "usr/lib/python3/dist-packages/leapp_cuda/__init__.py").is_file()
    assert not (root / "usr/lib/leapp").exists()

    depends = {part.split()[0] for part in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    for library in re.findall(r"NEEDED.*\[(.+)\]", run("readelf", "--dynamic", root / "usr/bin/leapp")):
        if not (root / "usr/lib" / library).exists():
            owners = {line.split(":")[0] for line in run("dpkg", "--search", f"*/{library}").splitlines()}
            owners |= set(
                run("dpkg-query", "--show", "--showformat=${Provides} ", *owners).replace(",", " ").split()
            )
            assert owners & depends, f"nothing in {depends} has {library}"
