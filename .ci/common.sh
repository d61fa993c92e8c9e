# Sourced by .ci/run and .ci/portability. They run as root on x86-64 Debian, and work in build/.
export DAFAST_VENV=build/venv
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/setup.sh"
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

install_tools() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    g++ git libeigen3-dev doctest-dev pkg-config "$@"
  pip install -q -r .ci/requirements.txt
}

# build SOURCE NAME [CMAKE OPTIONS]: builds in build/NAME.
build() {
  cmake -S "$1" -B "build/$2" "${@:3}"
  cmake --build "build/$2"
}

# package NAME [CMAKE OPTIONS]: builds the library, tests it and installs it in build/NAME/prefix.
package() {
  build . "$1" -DDAFAST_BUILD_TESTS=ON "${@:2}"
  ctest --test-dir "build/$1" --output-on-failure --no-tests=error
  cmake --install "build/$1" --prefix "build/$1/prefix"
}

strict_c="-std=c99 -pedantic -Wall -Wextra -Werror"

# ask_dafast FUNCTION: prints what that function of the installed package returns.
ask_dafast() { python -c "import dafast; print(dafast.$1())"; }

# code_of_manual LANGUAGE: prints that block of the page on the C API.
code_of_manual() { sed -n '/^```'"$1"'$/,/^```$/{/^```/d;p}' docs/c.md; }

# run_c_of_manual LIBDIR: builds that page's C program with pkg-config, and runs it in build/manual.
run_c_of_manual() {
  mkdir -p build/manual
  code_of_manual c > build/manual/app.c
  cc $strict_c build/manual/app.c -o build/manual/app -Wl,-rpath,"$1" \
    $(PKG_CONFIG_PATH=$1/pkgconfig pkg-config --cflags --libs dafast)
  (cd build/manual && ./app)
}
