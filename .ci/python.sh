# The Python package's steps of .ci/run, which sets $root and $work.

pip_() { "$work/venv/bin/pip" --quiet --disable-pip-version-check "$@"; }

# Through a repository of its own, so that uncommitted changes are tried too.
install_from_git() {
  local git=(git --git-dir "$work/flipset.git" --work-tree "$root" -c user.name=ci -c user.email=ci@localhost)
  git init --quiet --bare "$work/flipset.git"
  "${git[@]}" add --all
  "${git[@]}" commit --quiet --no-verify --no-gpg-sign --message Snapshot
  pip_ install --no-deps --target "$work/from-git" "git+file://$work/flipset.git#subdirectory=python"
}

build_wheel() { pip_ wheel --no-deps --wheel-dir "$work" "$root/python"; }

# The example runs before the tools come, so that the wheel must name all that it needs.
try_readme_example() (
  cd "$work"
  wheel=$(echo flipset-*.whl)
  pip_ install --no-compile "$wheel"
  sed -n '/^```python$/,/^```$/{/^```/!p}' "$root/README.md" >example.py
  # A log has no use for a progress bar.
  export TQDM_MININTERVAL=60
  venv/bin/python example.py | tee from-wheel.txt
  grep -q "confirmed by retraining" from-wheel.txt
  PYTHONPATH=from-git venv/bin/python example.py | diff from-wheel.txt -
  pip_ install --no-compile "$wheel[dev]"
)

# From outside the checkout, so that the tests import the installed wheel.
test_wheel() (
  cd "$work"
  OMP_NUM_THREADS=1 venv/bin/pytest --quiet -p no:cacheprovider "$root/python"
  run_notebook
)

# The notebook runs in a copy of the two folders that it uses, so that it writes nothing into the checkout.
copy_notebook() {
  mkdir -p "$work/notebook/python/examples"
  cp "$root/python/examples/spam.ipynb" "$work/notebook/python/examples"
  node "$root/dist/cli/main.js" demo --save "$work/notebook/example" >/dev/null
}

run_notebook() {
  PATH="$work/venv/bin:$PATH" OMP_NUM_THREADS=1 TQDM_MININTERVAL=60 \
    jupyter execute --inplace "$work/notebook/python/examples/spam.ipynb"
  # A result's view leaves out a chart that fails, so count them: the set's, the what-if's and the audit's.
  [ "$(grep -c '<svg' "$work/notebook/python/examples/spam.ipynb")" -eq 3 ]
}

check_python_source() (
  cd "$root"
  "$work/venv/bin/ruff" check .
  "$work/venv/bin/ruff" format --check .
  cd python
  "$work/venv/bin/mypy" --cache-dir "$work/mypy"
)
