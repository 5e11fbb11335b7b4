// A vector and a pointer that oneDPL knows to be on the device, and the policy that follows from them.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

// oneDPL must precede the standard library. Its host back ends would need TBB or OpenMP.
#define ONEDPL_USE_TBB_BACKEND 0
#define ONEDPL_USE_OPENMP_BACKEND 0
#include <oneapi/dpl/execution>

#include <oneapi/dpl/algorithm>
#include <oneapi/dpl/iterator>
#include <oneapi/dpl/numeric>

#include "prelude.hpp"

namespace wavelift {

// The host may dereference one that points into a device_vector, whose memory is shared.
template <class T> class device_ptr {
 public:
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T *;
  using reference = T &;
  using iterator_category = std::random_access_iterator_tag;
  using is_passed_directly = std::true_type;

  device_ptr() = default;
  explicit device_ptr(T *address) : address(address) {}
  template <class U> device_ptr(device_ptr<U> other) : address(other.get()) {}

  T *get() const { return address; }
  T &operator*() const { return *address; }
  T &operator[](difference_type index) const { return address[index]; }
  device_ptr &operator+=(difference_type count) { return address += count, *this; }
  device_ptr &operator-=(difference_type count) { return address -= count, *this; }
  device_ptr &operator++() { return *this += 1; }
  device_ptr &operator--() { return *this -= 1; }
  device_ptr operator++(int) { return device_ptr(address++); }
  device_ptr operator--(int) { return device_ptr(address--); }
  friend device_ptr operator+(device_ptr at, difference_type count) { return at += count; }
  friend device_ptr operator+(difference_type count, device_ptr at) { return at += count; }
  friend device_ptr operator-(device_ptr at, difference_type count) { return at -= count; }
  friend difference_type operator-(device_ptr a, device_ptr b) { return a.address - b.address; }
#define WAVELIFT_OPERATOR(op) friend bool operator op(device_ptr a, device_ptr b) { return a.address op b.address; }
  WAVELIFT_OPERATOR(==) WAVELIFT_OPERATOR(!=) WAVELIFT_OPERATOR(<) WAVELIFT_OPERATOR(<=) WAVELIFT_OPERATOR(>) WAVELIFT_OPERATOR(>=)
#undef WAVELIFT_OPERATOR

 private:
  T *address = nullptr;
};

template <class T> T *raw_pointer(T *address) { return address; }
template <class T> T *raw_pointer(device_ptr<T> at) { return at.get(); }

// Whatever the host does with the elements first waits for the device.
template <class T> class device_vector {
 public:
  using value_type = T;
  using size_type = size_t;
  using iterator = device_ptr<T>;
  using const_iterator = device_ptr<const T>;

  device_vector() = default;
  explicit device_vector(size_t count, const T &value = T()) { resize(count, value); }
  template <class Iterator, class = typename std::iterator_traits<Iterator>::iterator_category>
  device_vector(Iterator first, Iterator last) { assign(first, last); }
  device_vector(std::initializer_list<T> values) { assign(values.begin(), values.end()); }
  template <class U> device_vector(const std::vector<U> &values) { assign(values.begin(), values.end()); }
  device_vector(const device_vector &other) : elements(other.settled()) {}
  device_vector(device_vector &&) = default;
  device_vector &operator=(device_vector other) { return swap(other), *this; }
  ~device_vector() { settled(); }
  operator std::vector<T>() const { return {settled().begin(), elements.end()}; }

  size_t size() const { return elements.size(); }
  bool empty() const { return elements.empty(); }
  iterator data() { return iterator(elements.data()); }
  const_iterator data() const { return const_iterator(elements.data()); }
  iterator begin() { return iterator(settled().data()); }
  iterator end() { return begin() + size(); }
  const_iterator begin() const { return const_iterator(settled().data()); }
  const_iterator end() const { return begin() + size(); }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }
  T &operator[](size_t index) { return settled()[index]; }
  const T &operator[](size_t index) const { return settled()[index]; }
  T &front() { return settled().front(); }
  T &back() { return settled().back(); }

  template <class Iterator> void assign(Iterator first, Iterator last) { settled().assign(first, last); }
  void resize(size_t count, const T &value = T()) { settled().resize(count, value); }
  void reserve(size_t count) { settled().reserve(count); }
  void push_back(const T &value) { settled().push_back(value); }
  void clear() { settled().clear(); }
  void shrink_to_fit() { settled().shrink_to_fit(); }
  void swap(device_vector &other) { elements.swap(other.elements); }
  iterator erase(iterator first, iterator last) {
    const auto start = settled().begin() + (first - data());
    return elements.erase(start, start + (last - first)), first;
  }

 private:
  using allocator = sycl::usm_allocator<T, sycl::usm::alloc::shared>;
  auto &settled() const { return queue().wait(), elements; }
  mutable std::vector<T, allocator> elements{allocator(queue())};
};

inline auto device_policy(queue_ptr chosen = nullptr) { return oneapi::dpl::execution::make_device_policy(queue(chosen)); }

// Thrust takes a plain pointer for the host's. So the work is on the device if every iterator says that it can be.
template <class... Iterators> auto policy(const Iterators &...) {
  if constexpr (((!std::is_pointer_v<std::decay_t<Iterators>> && oneapi::dpl::is_indirectly_device_accessible_v<std::decay_t<Iterators>>) && ...))
    return device_policy();
  else return queue().wait(), oneapi::dpl::execution::seq;
}

namespace detail {
template <class Iterator, class T = typename std::iterator_traits<Iterator>::value_type>
constexpr bool is_contiguous = std::is_pointer_v<Iterator> || std::is_convertible_v<Iterator, device_ptr<const T>> ||
                               std::is_convertible_v<Iterator, typename std::vector<T>::const_iterator>;
}

// A copy, which may cross between host and device.
template <class From, class To> To copy(From first, From last, To to) {
  using T = typename std::iterator_traits<From>::value_type;
  if constexpr (detail::is_contiguous<From> && detail::is_contiguous<To, T> && std::is_trivially_copyable_v<T> &&
                std::is_same_v<T, typename std::iterator_traits<To>::value_type>) {
    if (first != last) queue().memcpy(&*to, &*first, (last - first) * sizeof(T)).wait();
    return to + (last - first);
  } else if constexpr (std::is_void_v<typename std::iterator_traits<To>::value_type>) {
    return queue().wait(), std::copy(first, last, to);
  } else {
    return oneapi::dpl::copy(policy(first, to), first, last, to);
  }
}

template <class Iterator> auto zero_for(Iterator) { return typename std::iterator_traits<Iterator>::value_type(); }

// CUB's algorithms are called twice, first with no scratch memory to ask how much they need.
template <class Work> void with_scratch(void *scratch, size_t &bytes, Work work) {
  if (scratch) work();
  else bytes = 1;
}

template <class Policy, class Iterator, class T = typename std::iterator_traits<Iterator>::value_type>
void sequence(Policy &&how, Iterator first, Iterator last, T start = 0, converted<T> step = 1) {
  const oneapi::dpl::counting_iterator<std::ptrdiff_t> zero(0);
  oneapi::dpl::transform(how, zero, zero + (last - first), first, [=](std::ptrdiff_t index) { return T(start + step * index); });
}

}  // namespace wavelift
